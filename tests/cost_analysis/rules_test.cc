// Each family's counts, written as their arithmetic.

#include <iterator>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "hloprof/tests/support/modules.h"

namespace hloprof {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// "f32[2] f32[3]" declares the parameters a and b.
std::string With(absl::string_view shapes, absl::string_view op) {
  std::string text;
  int number = 0;
  for (const absl::string_view shape : absl::StrSplit(shapes, ' ')) {
    absl::StrAppend(&text, std::string(1, static_cast<char>('a' + number)),
                    " = ", shape, " parameter(", number, ")\n");
    ++number;
  }
  return absl::StrCat(text, "op = ", op);
}

Count Flops(absl::string_view shapes, absl::string_view op) {
  return ExactCost(With(shapes, op)).flops;
}
Count XlaFlops(absl::string_view shapes, absl::string_view op) {
  return XlaCost(With(shapes, op)).flops;
}

// One instruction with every attribute is sound for nearly every opcode.
TEST(OpcodeTableTest, EveryOpcodeHasAKnownCostUnderBothRules) {
  for (size_t i = 0; i + 1 < std::size(kOpcodeTable); ++i) {
    const OpcodeInfo& info = kOpcodeTable[i];
    std::string arguments =
        absl::StrJoin(std::vector<const char*>(info.least_operands, "a"), ",");
    std::string attributes =
        "dimensions={0,1}, index=0, to_apply=sum, window={size=1x1}, "
        "fft_length={1}, "
        "replica_groups={{0,1}}, lhs_contracting_dims={1}, "
        "rhs_contracting_dims={0}";
    switch (static_cast<HloOpcode>(i)) {
        // clang-format off
      case HloOpcode::kParameter: arguments = "1"; break;
      case HloOpcode::kConvolution: attributes = "dim_labels=bf_io->bf"; break;
      case HloOpcode::kCustomCall: attributes = "custom_call_target=\"__xla_internal_call_marker_after\""; break;
      case HloOpcode::kFusion: attributes = "calls=sum"; break;
      case HloOpcode::kWhile: attributes = "body=sum, condition=less"; break;
      case HloOpcode::kSelectAndScatter: attributes = "window={size=1x1}, select=less, scatter=sum"; break;
      case HloOpcode::kScan: arguments = "a, a"; [[fallthrough]];
      case HloOpcode::kSort: attributes = "dimensions={0}, to_apply=less"; break;
      default: break;
        // clang-format on
    }
    const std::string text =
        With("f32[1,1]", absl::StrCat("f32[1,1] ", info.name, "(", arguments,
                                      "), ", attributes));
    EXPECT_EQ(OpcodeNamed(info.name), static_cast<HloOpcode>(i));
    EXPECT_NE(ExactCost(text).certainty(), Certainty::kUnknown) << text;
    EXPECT_NE(XlaCost(text).certainty(), Certainty::kUnknown) << text;
  }
}

// As jaxlib 0.12.1 counts them.
TEST(OpcodeTableTest, HasTheNewestOpcodes) {
  for (const auto cost : {ExactCost, XlaCost}) {
    const auto of = [&](const char* op) {
      return cost(With("f32[10,10]", absl::StrCat("f32[10,10] ", op)), "");
    };
    EXPECT_EQ(of("fma(a, a, a)").flops, 2 * 100);
    EXPECT_EQ(of("fma(a, a, a)").bytes, 4 * 400);
    EXPECT_EQ(of("exp2(a)").transcendentals, 100);
    EXPECT_EQ(of("log2(a)").transcendentals, 100);
    EXPECT_EQ(of("dot-general(a, a), lhs_contracting_dims={1}, "
                 "rhs_contracting_dims={0}")
                  .flops,
              2 * 10 * 10 * 10);
  }
}

TEST(ElementwiseCostTest, CountsFlopsOrTranscendentals) {
  const Cost add = ExactCost(With("f32[4,5]", "f32[4,5] add(a, a)"));
  EXPECT_EQ(add.flops, 4 * 5);
  EXPECT_EQ(add.bytes, 3 * 4 * 5 * 4);
  const Cost tanh = ExactCost(With("bf16[9]", "bf16[9] tanh(a)"));
  EXPECT_EQ(tanh.flops, 0);
  EXPECT_EQ(tanh.transcendentals, 9);
  EXPECT_EQ(Flops("c64[9]", "c64[9] multiply(a, a)"), 6 * 9);
  EXPECT_EQ(Flops("c64[9]", "c64[9] add(a, a)"), 2 * 9);
  EXPECT_EQ(XlaFlops("c64[9]", "c64[9] multiply(a, a)"), 9);
}

TEST(DataMovementCostTest, TouchesOnlyWhatMoves) {
  const auto bytes = [](const char* shapes, const char* op) {
    return ExactCost(With(shapes, op)).bytes;
  };
  EXPECT_EQ(bytes("f32[100]", "f32[10] slice(a), slice={[0:10]}"), 2 * 40);
  EXPECT_EQ(
      bytes("f32[100] f32[10] s32[]", "f32[100] dynamic-update-slice(a, b, c)"),
      2 * 40 + 4);
  EXPECT_EQ(bytes("f32[100] s32[5,1] f32[5]",
                  "f32[100] scatter(a, b, c), to_apply=sum"),
            3 * 20 + 20);
  EXPECT_EQ(
      bytes("f32[2,3]{1,0}", "f32[3,2]{0,1} transpose(a), dimensions={1,0}"),
      0);
  EXPECT_EQ(
      bytes("f32[2,3]{1,0}", "f32[3,2]{1,0} transpose(a), dimensions={1,0}"),
      2 * 24);
  EXPECT_EQ(bytes("f32[100]", "f32[100] opt-barrier(a)"), 0);
  EXPECT_EQ(bytes("f32[100]", "(f32[100]) tuple(a)"), 0);
}

TEST(DataMovementCostTest, HostMemoryIsNotDeviceMemory) {
  const Analysed pair(
      Entry(With("f32[100]{0:S(5)}",
                 "(f32[100], f32[100]{0:S(5)}, u32[]) copy-start(a)\n"
                 "done = f32[100] copy-done(op)")));
  EXPECT_EQ(pair.cost().bytes, 400);
  EXPECT_EQ(pair.cost().host_bytes, 400);
  EXPECT_EQ(pair.cost("done").bytes, 0);
}

TEST(ReductionCostTest, CountsTheReducersSteps) {
  EXPECT_EQ(Flops("f32[6,7] f32[]",
                  "f32[6] reduce(a, b), dimensions={1}, to_apply=sum"),
            6 * 6);
  EXPECT_EQ(Flops("f32[6,0] f32[]",
                  "f32[6] reduce(a, b), dimensions={1}, to_apply=sum"),
            0);
  EXPECT_EQ(Flops("f32[9,9] f32[]",
                  "f32[4,4] reduce-window(a, b), window={size=3x3 stride=2x2}, "
                  "to_apply=max"),
            4 * 4 * (9 - 1));
  EXPECT_EQ(
      Flops("f32[8] f32[4] f32[]",
            "f32[8] select-and-scatter(a, b, c), window={size=2 stride=2}, "
            "select=less, scatter=sum"),
      4 * 1 + 4);
}

TEST(ReductionCostTest, SortsRowByRow) {
  constexpr char kSort[] = "f32[32,100] sort(a), dimensions={1}, to_apply=less";
  EXPECT_EQ(Flops("f32[32,100]", kSort), 32 * 100 * 7);
  EXPECT_EQ(XlaFlops("f32[32,100]", kSort), 32 * 100 * 12);
  EXPECT_EQ(Flops("f32[32,100]", "(f32[32,8], s32[32,8]) topk(a), k=8"),
            32 * 100 * 3);
}

TEST(DotCostTest, CountsEachKindOfDot) {
  EXPECT_EQ(
      Flops("f32[5,2,3] f32[5,3,7]",
            "f32[5,2,7] dot(a, b), lhs_batch_dims={0}, rhs_batch_dims={0}, "
            "lhs_contracting_dims={2}, rhs_contracting_dims={1}"),
      2 * 5 * 2 * 7 * 3);
  // Each of the 32 contracted places belongs to one of the 4 groups.
  EXPECT_EQ(Flops("f32[6,32] f32[32,8] s32[4]",
                  "f32[4,6,8] ragged-dot(a, b, c), lhs_contracting_dims={1}, "
                  "rhs_contracting_dims={0}, lhs_ragged_dims={1}"),
            2 * 6 * 8 * 32);
  EXPECT_EQ(Flops("f8e4m3fn[4,64] f8e4m3fn[64,8] f8e8m0fnu[4,2] f8e8m0fnu[2,8]",
                  "f32[4,8] scaled-dot(a, b, c, d), lhs_contracting_dims={1}, "
                  "rhs_contracting_dims={0}"),
            2 * 4 * 8 * 64);
}

TEST(DotCostTest, ExplainsWithItsNumbers) {
  const Analysed dot(
      Entry(With("f32[4096,512] f32[512,1024]",
                 "f32[4096,1024] dot(a, b), lhs_contracting_dims={1}, "
                 "rhs_contracting_dims={0}")));
  EXPECT_THAT(dot.costs.Explain(dot["op"]),
              Contains(HasSubstr("2 × 4096 × 1024 × 512 = 4294967296")));
}

TEST(LinearAlgebraCostTest, HasTextbookCounts) {
  EXPECT_EQ(Flops("c64[3,16,64]",
                  "c64[3,16,64] fft(a), fft_type=FFT, fft_length={16,64}"),
            5 * 3 * 1024 * 10);
  EXPECT_EQ(Flops("c64[33]", "f32[64] fft(a), fft_type=IRFFT, fft_length={64}"),
            5 * 64 * 6 / 2);
  EXPECT_EQ(Flops("f32[2,9,9]", "f32[2,9,9] cholesky(a)"), 2 * 9 * 9 * 9 / 3);
  EXPECT_EQ(Flops("f32[8,8] f32[8,3]",
                  "f32[8,3] triangular-solve(a, b), left_side=true"),
            8 * 8 * 3);
  EXPECT_EQ(XlaFlops("f32[8,8] f32[8,3]",
                     "f32[8,3] triangular-solve(a, b), left_side=true"),
            2 * 8 * 8 * 3);
  EXPECT_EQ(
      Flops("f32[6,4] f32[4]",
            "f32[6,4] batch-norm-inference(a, b, b, b, b), feature_index=1"),
      4 * 24);
}

TEST(CollectiveCostTest, CountsWhatOneDeviceSendsOnARing) {
  const auto sent = [](absl::string_view op,
                       const char* header = "HloModule m") {
    return Analysed(Entry(With("f32[800]", op), "", header))
        .costs.total_cost()
        .network_bytes;
  };
  EXPECT_EQ(
      sent("f32[800] all-reduce(a), replica_groups=[2,8]<=[16], to_apply=sum"),
      2 * 3200 * 7 / 8);
  EXPECT_EQ(sent("f32[800] all-reduce(a), replica_groups={}, to_apply=sum",
                 "HloModule m, replica_count=4"),
            2 * 3200 * 3 / 4);
  EXPECT_EQ(sent("f32[800] all-reduce(a), channel_id=1, replica_groups={{0}}, "
                 "to_apply=sum",
                 "HloModule m, num_partitions=4"),
            2 * 3200 * 3 / 4);
  EXPECT_FALSE(sent("f32[800] all-reduce(a), to_apply=sum").known());
  EXPECT_EQ(
      sent(
          "f32[800] all-to-all(a), replica_groups={{0,1,2,3}}, dimensions={0}"),
      3200 * 3 / 4);
  EXPECT_EQ(sent("(f32[800], f32[3200]) all-gather-start(a), "
                 "replica_groups={{0,1,2,3}}"),
            3 * 3200);
  EXPECT_EQ(
      sent("f32[800] collective-permute(a), source_target_pairs={{0,1},{1,0}}"),
      3200);
  EXPECT_EQ(sent("f32[800] collective-permute(a), source_target_pairs={{0,0}}"),
            0);
}

TEST(CollectiveCostTest, AnAsyncPairIsPaidOnceInEitherSpelling) {
  constexpr char kAttributes[] =
      "replica_groups={{0,1,2,3}}, dimensions={0}, to_apply=sum";
  const std::string wrapped = absl::StrCat(
      "w { p = f32[800] parameter(0) r = f32[200] reduce-scatter(p), ",
      kAttributes, "}");
  for (const std::string& pair :
       {absl::StrCat("reduce-scatter-start(a), ", kAttributes,
                     "\nd = f32[200] reduce-scatter-done(op)"),
        std::string(
            "async-start(a), calls=w\nd = f32[200] async-done(op), calls=w")}) {
    const Analysed module(
        Entry(With("f32[800]", "((f32[800]), f32[200]) " + pair), wrapped));
    EXPECT_EQ(module.costs.total_cost().network_bytes, 3 * 800);
    EXPECT_EQ(module.costs.flop_count(), 800 - 200);
    EXPECT_EQ(module.costs.bytes_accessed(), 3200 + 800);
    EXPECT_EQ(module.cost("d").category, Category::kCommunication);
    EXPECT_FALSE(module.costs.has_row(module["r"]));
  }
}

Cost Fused(absl::string_view result, absl::string_view body) {
  return ExactCost(
      With("f32[1000] s32[]",
           absl::StrCat(result, " fusion(a, b), kind=kLoop, calls=f")),
      absl::StrCat("f { p = f32[1000] parameter(0) i = s32[] parameter(1)\n",
                   body, "}"));
}

TEST(FusionCostTest, ReadsOnlyWhatItsSlicesTouch) {
  EXPECT_EQ(
      Fused("f32[2,10]",
            "n = f32[1000] negate(p) e = f32[1000] abs(p) s = f32[1000] add(n, "
            "e)\n"
            "c = f32[100,10] bitcast(s) r = f32[2,10] dynamic-slice(c, i, i)")
          .bytes,
      80 + 4 + 80);
  EXPECT_EQ(Fused("f32[10]",
                  "x = f32[10] slice(p), slice={[0:10]} y = f32[10] slice(p), "
                  "slice={[50:60]}\n"
                  "r = f32[10] add(x, y)")
                .bytes,
            2 * 40 + 40);
  EXPECT_EQ(Fused("f32[999]",
                  "x = f32[999] slice(p), slice={[0:999]} y = f32[999] "
                  "slice(p), slice={[1:1000]}\n"
                  "r = f32[999] add(x, y)")
                .bytes,
            4000 + 3996);
}

TEST(FusionCostTest, AnUpdateInPlaceWritesOnlyTheUpdate) {
  constexpr char kUpdate[] =
      "s = f32[10] dynamic-slice(p, i) u = f32[10] negate(s)\n";
  const Cost in_place =
      Fused("f32[10,100]",
            absl::StrCat(kUpdate,
                         "d = f32[1000] dynamic-update-slice(p, u, i)\n"
                         "r = f32[10,100] bitcast(d)"));
  EXPECT_EQ(in_place.bytes, 40 + 4 + 40);
  EXPECT_EQ(in_place.flops, 10);
  EXPECT_EQ(Fused("f32[1000]",
                  absl::StrCat(kUpdate,
                               "n = f32[1000] negate(p)\n"
                               "d = f32[1000] dynamic-update-slice(n, u, i)"))
                .bytes,
            4000 + 4 + 4000);
}

TEST(MalformedInstructionTest, IsUnknownAndSaysWhy) {
  // NOLINTBEGIN(bugprone-suspicious-missing-comma): long lines are split.
  for (
      const char* op :
      {"f32[4,4] dot(a, a), lhs_contracting_dims={7}, rhs_contracting_dims={0}",
       "f32[4,6] dot(a, a), lhs_contracting_dims={1}, rhs_contracting_dims={0}",
       "f32[9,9] dot(a, a), lhs_contracting_dims={1}, rhs_contracting_dims={1}",
       "f32[4,6] dot(a)", "f32[5] add(a, a)",
       "f32[9,6] slice(a), slice={[0:9],[0:6]}",
       "f32[6] reduce(a, b), dimensions={1}, to_apply=sum",
       "f32[4] reduce(a, b), dimensions={1}",
       "f32[4,6] reduce-window(a, b), window={size=2x2}, to_apply=sum",
       "f32[4,6] reduce-window(a, b), window={size=1x1 stride=0x1}, "
       "to_apply=sum",
       "f32[4,6] convolution(a, a), dim_labels=b01f_01io->b01f",
       "f32[4,6] cholesky(a)",
       "f32[4,6] sort(a), dimensions={2}, to_apply=less",
       "f32[4,6] while(a), body=sum", "f32[4,6] fusion(a)",
       "c64[4,6] fft(a), fft_length={64}"}) {
    const Analysed module(Entry(With("f32[4,6] f32[]", op)));
    EXPECT_FALSE(module.costs.own_cost(module["op"]).flops.known()) << op;
    EXPECT_THAT(module.warning_codes(), ElementsAre("malformed_instruction"))
        << op;
  }
  // NOLINTEND(bugprone-suspicious-missing-comma)
}

}  // namespace
}  // namespace hloprof
