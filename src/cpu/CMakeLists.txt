pentad_layer(cpu USES device plan LINKS hwy::hwy)
# A short target list keeps the build and the binary small: AVX-512, AVX2, NEON and the portable one.
set(PENTAD_SIMD_TARGETS "HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR" CACHE STRING "The Highway targets to compile")
target_compile_definitions(pentad_cpu PUBLIC "HWY_DISABLED_TARGETS=~(${PENTAD_SIMD_TARGETS})")
if(NOT PENTAD_SIMD_TARGETS MATCHES HWY_EMU128)
  # This makes HWY_SCALAR the portable target.
  target_compile_definitions(pentad_cpu PUBLIC HWY_BROKEN_EMU128=1)
endif()
# Compare-and-branch dispatch stays fast on virtual machines that restrict the prediction of indirect jumps.
set_source_files_properties(elementwise/chain.cc PROPERTIES COMPILE_OPTIONS -fno-jump-tables)
# Highway names a target NEON only with the AES instructions, which no kernel uses. Claiming them makes that the one
# target, for processors without them too, and spares GCC's implicit constructors a mismatch of targets.
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  target_compile_options(pentad_cpu PRIVATE -march=armv8-a+crypto)
endif()
