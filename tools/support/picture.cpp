#include "tools/support/picture.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <format>
#include <memory>
#include <system_error>

#include "interface/text.hpp"

namespace tenon::tools {
namespace {

constexpr std::string_view preamble = R"(digraph tenon {
graph [fontname="Helvetica", fontsize=10, labeljust=l, nodesep=0.3, ranksep=0.25];
node [fontname="Helvetica", fontsize=11, shape=box, style="rounded,filled", fillcolor=white,
      color="#555555", height=0.3, margin="0.12,0.05"];
edge [fontname="Helvetica", fontsize=9, color="#666666", fontcolor="#444444", arrowsize=0.6];
)";
constexpr std::array palette{"#dbe9f6", "#fde6cc", "#dcf0d8", "#eadff2", "#fbf3c4", "#f9dcdf"};

// For Graphviz's HTML labels, in which backslashes start escapes too.
std::string escaped(std::string_view text) {
  std::string out;
  for (const unsigned char c : text) {
    switch (c) {
      case '&': out += "&amp;"; break;
      case '<': out += "&lt;"; break;
      case '>': out += "&gt;"; break;
      case '"': out += "&quot;"; break;
      case '\\': out += R"(\\)"; break;
      case '\n': out += R"(\\n)"; break;
      default: out += c < ' ' ? std::format(R"(\\x{:02x})", c) : std::string(1, char(c));
    }
    // XML has no place for U+FFFE and U+FFFF.
    if (out.ends_with("\uFFFE") || out.ends_with("\uFFFF"))
      out.replace(out.size() - 3, 3, "\uFFFD");
  }
  return out;
}

// Breaks a long line at a space, or failing that between two characters.
std::string wrapped(std::string_view text) {
  constexpr size_t width = 64;
  std::string out;
  while (text.size() > width) {
    size_t end = text.rfind(' ', width);
    if (end == 0 || end == std::string_view::npos) {
      const auto continues = [](unsigned char byte) { return byte >> 6U == 2; };
      for (end = width; end > 1 && continues(text[end]);) --end;
    }
    out += escaped(text.substr(0, end)) + "<br/>";
    text.remove_prefix(end);
  }
  return out + escaped(text);
}

std::string to_dot(const Picture::Box& box) {
  constexpr std::array styles{"", R"(, style="rounded,dashed")",
                              R"(, style=filled, fillcolor="#eeeeee", color="#bbbbbb")"};
  std::string label = escaped(box.title);
  if (box.look == Picture::Look::work) label = cat("<b>", label, "</b>");
  for (const std::string& note : box.notes)
    label += cat(R"(<br/><font point-size="9" color="#555555">)", wrapped(note), "</font>");
  return cat(box.key, " [label=<", label, ">", styles.at(static_cast<size_t>(box.look)), "];\n");
}

using File = std::unique_ptr<std::FILE, decltype([](std::FILE* file) { std::fclose(file); })>;

File temporary_file(std::string_view content) {
  File file(std::tmpfile());
  if (!file || std::fwrite(content.data(), 1, content.size(), file.get()) != content.size() ||
      std::fseek(file.get(), 0, SEEK_SET) != 0)
    fail(Status::io_error,
         "cannot write a temporary file: ", std::generic_category().message(errno));
  return file;
}

void run_dot(const File& input, const File& output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(input.get()), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, fileno(output.get()), STDOUT_FILENO);
  std::string program = "dot";
  std::string format = "-Tsvg";
  const std::array<char*, 3> arguments{program.data(), format.data(), nullptr};
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, program.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    fail(Status::io_error, "cannot run dot: ", std::generic_category().message(error),
         ". SVG needs Graphviz: install the package graphviz from apt, dnf or conda-forge, or "
         "write a .dot file");
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0)
    fail(Status::io_error, "Graphviz's dot failed; write a .dot file to see what it was given");
}

}  // namespace

std::string to_dot(const Picture& picture) {
  std::string out(preamble);
  for (const Picture::Box& box : picture.ports) out += to_dot(box);
  for (size_t i = 0; i < picture.groups.size(); ++i) {
    const Picture::Group& group = picture.groups[i];
    out += cat("subgraph cluster_", i, " {\nlabel=<", escaped(group.title),
               R"(>; style="rounded,filled"; color=")",
               group.coloured ? palette.at(i % palette.size()) : "#e4e4e4", "\";\n");
    for (const Picture::Box& box : group.boxes) out += to_dot(box);
    out += "}\n";
  }
  for (const Picture::Arrow& arrow : picture.arrows)
    out += cat(arrow.from, " -> ", arrow.to, " [label=<  ", escaped(arrow.label), " >];\n");
  return out + "}\n";
}

std::string dot_to_svg(const std::string& dot) {
  const File output = temporary_file("");
  run_dot(temporary_file(dot), output);
  std::string svg(lseek(fileno(output.get()), 0, SEEK_END), '\0');
  if (pread(fileno(output.get()), svg.data(), svg.size(), 0) != std::ssize(svg))
    fail(Status::io_error, "cannot read what dot wrote");
  return svg;
}

}  // namespace tenon::tools
