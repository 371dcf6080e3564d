#include "vulkan/pipelines.h"

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>

#include "base/text.h"
#include "vulkan/shaders/library.h"

namespace pentad::vulkan {
namespace {

/// Past this many, pipelines that no plan holds are dropped.
constexpr size_t kCachedPipelines = 1024;

std::vector<uint32_t> compileToSpirv(const std::string& preamble, const std::string& source) {
  constexpr int kGlslVersion = 460;
  const auto rules = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules);
  const std::array texts = {preamble.c_str(), source.c_str()};
  glslang::TShader shader(EShLangCompute);
  shader.setStrings(texts.data(), texts.size());
  shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan, 100);
  // SPIR-V 1.6 would let the subgroup size vary within a dispatch.
  shader.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_2);
  shader.setEnvTarget(glslang::EShTargetSpv, glslang::EShTargetSpv_1_5);
  glslang::TProgram program;
  program.addShader(&shader);
  if (!shader.parse(GetDefaultResources(), kGlslVersion, false, rules) || !program.link(rules)) {
    fail("gpu", "a generated shader does not compile: {}{}\n{}", shader.getInfoLog(), program.getInfoLog(),
         source);
  }
  std::vector<uint32_t> spirv;
  glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), spirv);
  return spirv;
}

}  // namespace

Pipelines::Pipelines(const Gpu& gpu, const device::HostThreads& threads)
    : gpu_(gpu), threads_(threads), preamble_(shaderPreamble(gpu.features)) {
  glslang::InitializeProcess();
  const VkDescriptorSetLayoutBinding binding{.descriptorType = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC,
                                             .descriptorCount = 1,
                                             .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT};
  argumentsLayout_ = gpu.create(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
                                {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                 .bindingCount = 1,
                                 .pBindings = &binding},
                                "create a descriptor layout");
  VkDescriptorSetLayout arguments = argumentsLayout_.get();
  layout_ = gpu.create(vkCreatePipelineLayout, vkDestroyPipelineLayout,
                       {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                        .setLayoutCount = 1,
                        .pSetLayouts = &arguments},
                       "create a pipeline layout");
}

std::vector<Pipeline> Pipelines::find(std::span<const Dispatch> dispatches) {
  if (bySource_.size() > kCachedPipelines) {
    std::erase_if(bySource_, [](const auto& entry) { return entry.second.use_count() <= 1; });
  }
  std::unordered_map<std::string, Pipeline> fresh;
  std::vector<std::pair<const std::string, Pipeline>*> tasks;
  for (const Dispatch& dispatch : dispatches) {
    if (bySource_.contains(dispatch.source)) continue;
    const auto [entry, isNew] = fresh.try_emplace(dispatch.source);
    if (isNew) tasks.push_back(&*entry);
  }
  threads_.parallelFor(tasks.size(),
                       [&](int64_t task) { tasks[task]->second = compile(tasks[task]->first); });
  bySource_.merge(fresh);

  std::vector<Pipeline> pipelines;
  for (const Dispatch& dispatch : dispatches) pipelines.push_back(bySource_.at(dispatch.source));
  return pipelines;
}

Pipeline Pipelines::compile(const std::string& source) const {
  const std::vector<uint32_t> spirv = compileToSpirv(preamble_, source);
  const Owned<VkShaderModule> shader = gpu_.create(vkCreateShaderModule, vkDestroyShaderModule,
                                                   {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                                    .codeSize = spirv.size() * sizeof(uint32_t),
                                                    .pCode = spirv.data()},
                                                   "load a shader");
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = shader.get(),
                .pName = "main"},
      .layout = layout_.get()};
  VkPipeline pipeline = VK_NULL_HANDLE;
  check(vkCreateComputePipelines(gpu_.device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline),
        "compile a shader");
  return {pipeline, Destroyer<VkPipeline>{gpu_.device, vkDestroyPipeline}};
}

}  // namespace pentad::vulkan
