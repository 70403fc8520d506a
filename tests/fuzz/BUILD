load("//third_party:build_defs.bzl", "COPTS")

# Build with --config=fuzz; scripts/fuzz runs it.
cc_binary(
    name = "fuzz",
    srcs = ["fuzz.cc"],
    copts = COPTS,
    tags = ["manual"],
    deps = [
        "//profile/import",
        "//report",
    ],
)
