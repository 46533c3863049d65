// Prints a graph in oneDNN Graph's JSON format, which the tenon command reads too:
//
//     example_json_dump > block.json && tenon run block.json --check

#include <iostream>
#include <string>

#include <tenon/tenon.hpp>

int main() {
  using namespace tenon::types;
  namespace attr = tenon::attr;

  // A residual block on a channels-last image.
  tenon::Builder b;
  const auto image = b.input(f32, {1, 14, 14, 16});
  const auto filters = b.constant(f32, {3, 3, 16, 16});
  const auto bias = b.constant(f32, {16});
  const auto features =
      b.convolution(image, filters, bias, {attr::pads_begin({1, 1}), attr::pads_end({1, 1})});
  b.relu(b.add(features, image));
  const tenon::Graph graph = b.finish();

  const std::string text = tenon::to_json(graph);
  std::cout << text;

  // Nothing is lost on the way back.
  return tenon::from_json(text) == graph ? 0 : 1;
}
