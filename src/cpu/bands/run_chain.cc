#include <algorithm>
#include <chrono>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <numeric>
#include <thread>

#include "base/parallel.h"
#include "cpu/bands/chain.h"
#include "cpu/contraction/conv.h"
#include "cpu/cpu_device.h"

namespace pentad::cpu {
namespace {

using Clock = std::chrono::steady_clock;

class ChainRunner {
 public:
  explicit ChainRunner(Chain chain) : chain_(std::move(chain)), slices_(chain_.members.size()) {
    std::vector<int64_t> heldRows(chain_.members.size());
    for (int64_t band = 0; band < chain_.bandsPerImage; ++band) {
      bands_.push_back({callsFor(band, false, heldRows), callsFor(band, band > 0, heldRows)});
    }
    for (size_t member = 0; member + 1 < chain_.members.size(); ++member) {
      const int64_t words = heldRows[member] * chain_.members[member].rows.outputRowWords();
      bufferOffsets_.push_back(bufferOffsets_.back() + roundUp(words, ir::Plan::kAlignmentWords));
    }
  }

  void run(const Operands& operands, std::span<double> shares) const {
    std::mutex mutex;
    std::map<std::thread::id, Progress> threads;
    const int64_t images = chain_.members.back().rows.outputRows().images;
    parallelFor(images * std::ssize(bands_), [&](int64_t task) {
      std::unique_lock lock(mutex);
      Progress& progress = threads[std::this_thread::get_id()];
      lock.unlock();
      runBand(task, operands, progress, !shares.empty());
    });
    for (size_t member = 0; member < shares.size(); ++member) {
      for (const auto& [thread, progress] : threads) shares[member] += progress.members[member].seconds;
    }
  }

 private:
  struct Slice {
    ir::Step step;
    Kernel kernel;
  };

  struct Call {
    Chain::Work work;
    const Kernel* kernel;  ///< Null if there are no rows left to compute.
  };

  struct Band {
    std::vector<Call> cold, continuing;
  };

  /// What one thread holds.
  struct Progress {
    struct Member {
      int64_t firstHeld = 0;
      double seconds = 0;
    };

    device::Block buffers;
    int64_t nextTask = -1;
    std::vector<Member> members;
    std::vector<const Word*> inputs;
    std::vector<device::Buffer*> inputBuffers;
  };

  std::vector<Call> callsFor(int64_t band, bool continues, std::vector<int64_t>& heldRows) {
    std::vector<Call> calls;
    for (const Chain::Work& work : chain_.workFor(band, continues)) {
      const size_t member = calls.size();
      heldRows[member] = std::max(heldRows[member], work.computed.end - work.firstHeld);
      calls.push_back({work, work.computed.count() > 0 ? &kernelFor(member, work.computed) : nullptr});
    }
    return calls;
  }

  /// All but a few bands have the same geometry, and share a kernel.
  const Kernel& kernelFor(size_t member, RowRange rows) {
    if (const Resizer* resizer = chain_.members[member].rows.resizer()) {
      const auto resizeRows = [resizer, rows](const Operands& operands) {
        resizer->run(operands.inputs[0], resizer->rowsRead(rows).begin, rows, operands.outputs[0]);
      };
      return slices_[member].emplace_back(Slice{.kernel = resizeRows}).kernel;
    }
    ir::Step step = chain_.members[member].rows.slice(rows);
    for (const Slice& slice : slices_[member]) {
      if (slice.step == step) return slice.kernel;
    }
    Slice& slice = slices_[member].emplace_back(Slice{std::move(step)});
    const auto* conv = std::get_if<ir::Conv>(&slice.step.primitive);
    slice.kernel = conv ? prepareConvByDefinition(conv->shape, slice.step.fused)
                        : prepareStep(slice.step.primitive, slice.step.fused);
    return slice.kernel;
  }

  Word* heldRow(const Progress& progress, size_t member, int64_t row) const {
    return progress.buffers.data() + bufferOffsets_[member] +
           (row - progress.members[member].firstHeld) * chain_.members[member].rows.outputRowWords();
  }

  /// Moves the rows that are still needed to the front of the member's buffer.
  void keepRows(Progress& progress, size_t member, const Chain::Work& work) const {
    const int64_t words =
        (work.computed.begin - work.firstHeld) * chain_.members[member].rows.outputRowWords();
    if (words > 0) {
      std::memmove(progress.buffers.data() + bufferOffsets_[member],
                   heldRow(progress, member, work.firstHeld), words * sizeof(Word));
    }
    progress.members[member].firstHeld = work.firstHeld;
  }

  void runBand(int64_t task, const Operands& operands, Progress& progress, bool timed) const {
    if (progress.members.empty()) {
      progress.members.resize(chain_.members.size());
      progress.buffers = device::Block(bufferOffsets_.back());
    }
    const int64_t image = task / std::ssize(bands_);
    const Band& band = bands_[task % std::ssize(bands_)];
    const std::vector<Call>& calls = task == progress.nextTask ? band.continuing : band.cold;
    size_t outside = 0;
    for (size_t member = 0; member < calls.size(); ++member) {
      const Clock::time_point start = timed ? Clock::now() : Clock::time_point();
      const auto& [rows, sources] = chain_.members[member];
      const auto& [work, kernel] = calls[member];
      progress.inputs.clear();
      progress.inputBuffers.clear();
      for (size_t input = 0; input < sources.size(); ++input) {
        const int64_t row = rows.rowsRead(input, work.computed).begin;
        const bool isOutside = sources[input] == Chain::kOutside;
        const int64_t offset = (image * rows.inputRows(input).rows + row) * rows.inputRowWords(input);
        progress.inputs.push_back(isOutside ? operands.inputs[outside] + offset
                                            : heldRow(progress, sources[input], row));
        progress.inputBuffers.push_back(isOutside ? operands.buffers[outside++] : nullptr);
      }

      const bool isLast = member + 1 == calls.size();
      if (!isLast) keepRows(progress, member, work);
      Word* const output =
          isLast ? operands.outputs[0] +
                       (image * rows.outputRows().rows + work.computed.begin) * rows.outputRowWords()
                 : heldRow(progress, member, work.computed.begin);
      if (kernel != nullptr) (*kernel)({progress.inputs, {&output, 1}, progress.inputBuffers});
      if (timed) {
        progress.members[member].seconds += std::chrono::duration<double>(Clock::now() - start).count();
      }
    }
    progress.nextTask = task + 1;
  }

  Chain chain_;
  std::vector<std::deque<Slice>> slices_;  ///< For each member.
  std::vector<Band> bands_;
  std::vector<int64_t> bufferOffsets_ = {0};
};

}  // namespace

ChainKernel prepare(Chain chain) {
  // Threads finish together if each has as many bands.
  const auto [images, rows] = chain.members.back().rows.outputRows();
  const int64_t threads = poolSize();
  chain.bandsPerImage = std::min(rows, roundUp(chain.bandsPerImage, threads / std::gcd(images, threads)));
  return [runner = std::make_shared<const ChainRunner>(std::move(chain))](
             const Operands& operands, std::span<double> shares) { runner->run(operands, shares); };
}

}  // namespace pentad::cpu
