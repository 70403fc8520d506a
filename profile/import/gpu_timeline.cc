// NVIDIA and AMD GPUs. An event is a kernel, and an instruction may launch
// several, so kernels are gathered into executions, and those into runs.

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "hloprof/profile/import/ledger.h"
#include "hloprof/profile/import/run_finder.h"
#include "hloprof/profile/import/timeline.h"

namespace hloprof {
namespace {

constexpr uint32_t kNone = UINT32_MAX;
// A program that shows this many kernels of one instruction has no other.
constexpr size_t kMostHeldBack = 1024;

// XLA names a fusion's kernel for the fusion, with `_` for other punctuation.
std::string KernelNameOf(absl::string_view instruction) {
  std::string name(instruction);
  std::replace_if(
      name.begin(), name.end(), [](char c) { return !absl::ascii_isalnum(c); },
      '_');
  return name;
}

class GpuTimeline : public Timeline {
 public:
  GpuTimeline(TraceCatalog& catalog, const std::string& host, uint32_t number)
      : catalog_(catalog),
        ledger_(catalog, host + "/GPU:"),
        number_(number),
        device_(ledger_.device(number)) {}

  void Add(const TraceEvent& event) override {
    const Kernel& kernel = KernelOf(event.op);
    if (ledger_.InWindow(event.start))
      device_.busy.Add(event.start, event.end());
    if (kernel.program == nullptr) {
      if (ledger_.InWindow(event.start)) device_.unattributed += event.duration;
      return;
    }
    // Whether a repeated kernel is a new execution depends on whether the
    // program has other instructions, so we wait until that shows.
    Program& program = *kernel.program;
    if (!program.has_several) {
      if (program.only == nullptr) program.only = kernel.instruction;
      program.has_several = program.only != kernel.instruction;
      if (!program.has_several && !program.released &&
          program.held.size() < kMostHeldBack) {
        program.held.push_back(event);
        return;
      }
      Release(program);
    }
    Count(event);
  }

  void Finish() override {
    for (auto& [id, program] : programs_) Release(program);
    for (auto& [op, instruction] : instructions_) EndExecution(instruction);
    for (auto& [id, program] : programs_) {
      if (!program.run) continue;
      program.run->account->runs_known =
          program.run_id || program.finder.runs_known();
      ledger_.EndRun(*program.run);
    }
    ledger_.Commit();
  }

 private:
  struct Instruction {
    uint32_t op;  // With no kernel's name.
    bool is_communication;
    // The execution under way, if `first_kernel` is set.
    uint32_t first_kernel = kNone;
    uint32_t lane = 0;
    uint64_t run_serial = 0;
    Ledger::Run* counted_in = nullptr;
    uint64_t time = 0;
  };

  struct Program {
    uint32_t id;
    std::optional<Ledger::Run> run;
    std::optional<uint64_t> run_id;
    uint64_t run_serial = 0;
    uint64_t last_launch = 0;
    RunFinder finder;
    const Instruction* last = nullptr;
    std::vector<const Instruction*> last_on_lane;
    const Instruction* only = nullptr;
    bool has_several = false;
    bool released = false;
    std::vector<TraceEvent> held;
    absl::flat_hash_map<std::string, const HloInstruction*> by_kernel_name;
  };

  struct Kernel {
    bool known = false;
    bool found_by_name = false;
    Program* program = nullptr;
    Instruction* instruction = nullptr;
    std::optional<RunFinder::Place> place;
  };

  const Kernel& KernelOf(uint32_t id) {
    if (id >= kernels_.size()) kernels_.resize(id + 1);
    Kernel& kernel = kernels_[id];
    if (std::exchange(kernel.known, true)) return kernel;
    const TraceCatalog::Op& op = catalog_.op(id);
    if (op.program == TraceCatalog::kNoProgram) return kernel;
    kernel.program =
        &programs_.try_emplace(op.program, Program{op.program}).first->second;
    const HloInstruction* hlo = catalog_.InstructionOf(op);
    absl::string_view name = op.name;
    // Under command buffers, the event names the buffer or its loop.
    if (hlo != nullptr ? hlo->family() == OpcodeFamily::kControlFlow
                       : absl::StartsWith(name, "command_buffer")) {
      const absl::string_view kernel_name = absl::StripSuffix(op.kernel, ".kd");
      const HloInstruction* fusion = FindByKernel(*kernel.program, kernel_name);
      const bool in_buffer = absl::StartsWith(name, "command_buffer");
      kernel.found_by_name = fusion != nullptr || in_buffer;
      if (kernel.found_by_name) {
        hlo = fusion;
        name = fusion != nullptr                       ? fusion->name()
               : catalog_.HloOf(op.program) == nullptr ? kernel_name
                                                       : "";
        catalog_.module(op.program)
            .notes.insert(
                "Kernels in command buffers are matched by their names: "
                "fusions that share a kernel "
                "share a row, and library kernels are unattributed. Record "
                "with "
                "XLA_FLAGS=--xla_gpu_enable_command_buffer= to tell them all "
                "apart.");
      }
    }
    kernel.place = RunFinder::Place::Of(hlo);
    // A library kernel that opens the program marks its runs as well as any.
    if (!kernel.place && kernel.found_by_name &&
        kernel.program->only == nullptr) {
      kernel.place = RunFinder::Place{0, kNone};
    }
    const uint32_t row = catalog_.InternOp(op.program, name);
    kernel.instruction =
        &instructions_
             .try_emplace(row, Instruction{row, IsCommunication(op, hlo)})
             .first->second;
    return kernel;
  }

  const HloInstruction* FindByKernel(Program& program,
                                     absl::string_view kernel) {
    const HloModule* module = catalog_.HloOf(program.id);
    if (module != nullptr && program.by_kernel_name.empty()) {
      for (const HloInstruction* hlo : module->instructions()) {
        const auto callers = hlo->parent()->callers();
        if (!callers.empty() && callers[0]->opcode() == HloOpcode::kFusion)
          continue;
        program.by_kernel_name.emplace(KernelNameOf(hlo->name()), hlo);
      }
    }
    const auto it = program.by_kernel_name.find(kernel);
    return it == program.by_kernel_name.end() ? nullptr : it->second;
  }

  void Release(Program& program) {
    program.released = true;
    for (const TraceEvent& event : std::exchange(program.held, {}))
      Count(event);
  }

  // An instruction's kernels follow one another on its stream, and each
  // execution starts with the same one.
  static bool BeginsExecution(const TraceEvent& event, const Kernel& kernel) {
    const Instruction& instruction = *kernel.instruction;
    const Program& program = *kernel.program;
    if (instruction.first_kernel == kNone || kernel.found_by_name ||
        instruction.run_serial != program.run_serial ||
        program.last_on_lane[instruction.lane] != &instruction) {
      return true;
    }
    return event.op == instruction.first_kernel &&
           (!program.has_several || program.last != &instruction);
  }

  void BeginRun(Program& program) {
    if (program.run) {
      ledger_.EndRun(*program.run);
      program.run->Restart();
    } else {
      program.run = ledger_.BeginRun(program.id, number_);
    }
    ++program.run_serial;
  }

  void Count(const TraceEvent& event) {
    const Kernel& kernel = kernels_[event.op];
    Program& program = *kernel.program;
    Instruction& instruction = *kernel.instruction;
    if (event.lane >= program.last_on_lane.size())
      program.last_on_lane.resize(event.lane + 1);
    if (!program.run ||
        (event.has_run && program.run_id && program.run_id != event.run)) {
      BeginRun(program);
    }
    if (event.has_run) program.run_id = event.run;
    if (BeginsExecution(event, kernel)) {
      EndExecution(instruction);
      // The kernels of one launch of a command buffer are of one run.
      const bool same_launch =
          event.link != 0 && event.link == program.last_launch;
      if (!program.run_id && kernel.place &&
          program.finder.BeginsRun(*kernel.place) && !same_launch) {
        BeginRun(program);
      }
      instruction.first_kernel = event.op;
      instruction.lane = event.lane;
      instruction.run_serial = program.run_serial;
      instruction.counted_in =
          ledger_.Admit(*program.run, event.start) ? &*program.run : nullptr;
    }
    program.last = program.last_on_lane[event.lane] = &instruction;
    program.last_launch = event.link;
    if (instruction.counted_in == nullptr) return;
    instruction.time += event.duration;
    Ledger::Run& run = *program.run;
    run.busy.Add(event.start, event.end());
    run.work.Add(event.start, event.end());
    if (!instruction.is_communication)
      run.compute.Add(event.start, event.end());
  }

  static void EndExecution(Instruction& instruction) {
    if (const Ledger::Run* run =
            std::exchange(instruction.counted_in, nullptr)) {
      Ledger::TimeOf(*run, instruction.op)
          .time.Add(std::exchange(instruction.time, 0));
    }
  }

  TraceCatalog& catalog_;
  Ledger ledger_;
  uint32_t number_;
  Ledger::Device& device_;
  std::vector<Kernel> kernels_;  // By op.
  std::map<uint32_t, Instruction> instructions_;
  std::map<uint32_t, Program> programs_;
};

}  // namespace

std::unique_ptr<Timeline> NewGpuTimeline(TraceCatalog& catalog,
                                         const std::string& host,
                                         uint32_t number) {
  return std::make_unique<GpuTimeline>(catalog, host, number);
}

}  // namespace hloprof
