#include "benchmarks/workloads.hpp"

#include <vector>

#include "benchmarks/networks.hpp"

namespace tenon::benchmarks {

std::span<const Workload> workloads() {
  using enum DataType;
  static const std::vector<Workload> all{
      {"resnet50_f32", [] { return resnet({}); }},
      {"resnet50_int8", [] { return resnet({.int8 = true}); }},
      {"resnet18_f32", [] { return resnet({.blocks = {2, 2, 2, 2}, .bottleneck = false}); }},
      {"mobilenet_v2_f32", [] { return mobilenet_v2(1, 224); }},
      {"vae_block_f32", [] { return vae_block(128, 128); }},
      {"bert_base_f32", [] { return bert({}); }},
      {"bert_base_bf16", [] { return bert({.type = bf16}); }},
      {"bert_base_int8", [] { return bert({.int8 = true}); }},
      {"llm_mlp_int4_decode", [] { return gated_mlp_int4(1, 4, 2048, 8192); }},
      {"llm_mlp_int4_prefill", [] { return gated_mlp_int4(256, 1, 2048, 8192); }},
      {"attention_f32_512", [] { return attention({512, 512, 12}); }},
      {"attention_causal_f32_2k", [] { return attention({2048, 2048, 8, 1, 64, f32, true}); }},
      {"attention_gqa_causal_bf16_1k",
       [] { return attention({1024, 1024, 8, 4, 128, bf16, true}); }},
      {"attention_gqa_decode_f32_4k", [] { return attention({1, 4096, 8, 4, 128}); }},
      {"spelled_out_norm_gelu", [] { return spelled_out_norm_gelu(2048, 1024); }},
      {"dlrm_mlp_f32", [] { return mlp(128, {479, 1024, 1024, 512, 256, 1}); }},
      {"tiny_mlp_f32", [] { return mlp(1, {32, 64, 64, 64, 64, 8}); }},
  };
  return all;
}

}  // namespace tenon::benchmarks
