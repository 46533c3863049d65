#pragma once

#include <cstdint>
#include <vector>

#include "tenon/graph.hpp"

// Families of networks, at any size. Images are channels-last.
namespace tenon::benchmarks {

using std::int64_t;

struct ResNet {
  std::vector<int> blocks = {3, 4, 6, 3};
  bool bottleneck = true;
  int64_t batch = 1;
  int64_t side = 224;
  bool int8 = false;
};
Graph resnet(const ResNet& config);
Graph mobilenet_v2(int64_t batch, int64_t side);
/// Two residual blocks of a diffusion model's image decoder.
Graph vae_block(int64_t side, int64_t channels);

struct Encoder {
  int layers = 12;
  int64_t batch = 1;
  int64_t sequence = 128;
  int64_t width = 768;
  int64_t heads = 12;
  DataType type = DataType::f32;
  bool int8 = false;
};
Graph bert(const Encoder& config);

/// The RMS norm, gated MLP and residual of each layer of a decoder, with 4-bit weights.
Graph gated_mlp_int4(int64_t tokens, int layers, int64_t width, int64_t hidden);

struct Attention {
  int64_t queries;
  int64_t keys;
  int64_t key_heads;
  int64_t group = 1;  ///< Query heads for each key head.
  int64_t depth = 64;
  DataType type = DataType::f32;
  bool causal = false;
};
Graph attention(const Attention& config);

/// A residual add, a layer norm and a GELU as single arithmetic ops, as tracing exporters emit
/// them.
Graph spelled_out_norm_gelu(int64_t rows, int64_t width);
Graph mlp(int64_t batch, const Dims& widths);

}  // namespace tenon::benchmarks
