#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tenon::tools {

/// Boxes and arrows. All text is plain, and is shown as it is.
struct Picture {
  enum class Look : std::uint8_t { work, faint, port };

  struct Box {
    std::string key;  ///< Letters, digits and underscores.
    Look look;
    std::string title;
    std::vector<std::string> notes = {};
  };
  struct Group {
    std::string title;
    bool coloured;
    std::vector<Box> boxes = {};
  };
  struct Arrow {
    std::string from;
    std::string to;
    std::string label;
  };

  std::vector<Box> ports;
  std::vector<Group> groups;
  std::vector<Arrow> arrows;
};

/// The picture in Graphviz's language.
std::string to_dot(const Picture& picture);
/// Runs the `dot` on the PATH.
std::string dot_to_svg(const std::string& dot);

}  // namespace tenon::tools
