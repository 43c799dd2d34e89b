#include "os/files.h"

#include <fstream>
#include <random>
#include <sstream>

#include "base/json.h"
#include "base/regex.h"
#include "base/text.h"

namespace apexbuild {
namespace {

std::string unique_name() {
  std::random_device random;
  return fmt::format(".apexbuild-{:08x}{:08x}", random(), random());
}

[[noreturn]] void throw_file_error(const char* action, const Path& file, int number) {
  throw fs::filesystem_error(action, file, std::error_code(number, std::generic_category()));
}

}  // namespace

std::string read_file(const Path& file) {
  if (fs::is_directory(file)) throw_file_error("cannot read", file, EISDIR);
  const std::ifstream stream(file, std::ios::binary);
  if (!stream) throw_file_error("cannot read", file, errno);
  std::ostringstream content;
  content << stream.rdbuf();
  return std::move(content).str();
}

std::string read_file_or_empty(const Path& file) {
  try {
    return read_file(file);
  } catch (const fs::filesystem_error&) {
    return {};
  }
}

Json read_state(const Path& file) {
  Json state = Json::parse(read_file_or_empty(file), nullptr, false);
  return state.is_discarded() ? Json() : state;
}

void write_file(const Path& file, std::string_view content, bool executable) {
  const Path folder = fs::absolute(file).parent_path();
  fs::create_directories(folder);
  const Path partial = folder / unique_name();
  std::ofstream stream(partial, std::ios::binary);
  stream << content;
  stream.close();
  std::error_code error(stream ? 0 : errno, std::generic_category());
  constexpr auto kRun = fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec;
  if (!error && executable) fs::permissions(partial, kRun, fs::perm_options::add, error);
  if (!error) fs::rename(partial, file, error);
  if (error) {
    std::error_code ignored;
    fs::remove(partial, ignored);
    throw_file_error("cannot write", file, error.value());
  }
}

void write_if_changed(const Path& file, std::string_view content, bool executable) {
  const auto status = fs::symlink_status(file);
  const bool was_executable = (status.permissions() & fs::perms::owner_exec) != fs::perms::none;
  if (fs::is_regular_file(status) && was_executable == executable && read_file(file) == content)
    return;
  write_file(file, content, executable);
}

void replace_symlink(const Path& link, const Path& target) {
  fs::create_directories(link.parent_path());
  fs::remove(link);
  fs::create_symlink(target, link);
}

bool path_exists(const Path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

std::vector<Path> list_folder(const Path& folder, const std::string& pattern) {
  const Regex wanted(pattern);
  std::vector<Path> entries;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (wanted.found_in(entry.path().filename().string())) entries.push_back(entry.path());
  }
  std::ranges::sort(entries);
  return entries;
}

std::uint64_t disk_usage(const Path& path) {
  std::error_code error;  // Another build may be removing files as we count.
  const auto status = fs::symlink_status(path, error);
  std::uint64_t bytes = fs::is_regular_file(status) ? fs::file_size(path, error) : 0;
  if (error) return 0;
  if (fs::is_directory(status)) {
    for (const auto& entry : fs::directory_iterator(path, error)) bytes += disk_usage(entry.path());
  }
  return bytes;
}

bool is_inside(const Path& path, const Path& folder) {
  const Path relative = path.lexically_normal().lexically_relative(folder.lexically_normal());
  return !relative.empty() && *relative.begin() != "..";
}

bool is_safe_relative(std::string_view name) {
  return !name.empty() && !Path(name).has_root_path() && !contains(name, {"\0", 1}) &&
         !has(split(name, "/\\"), "..");
}

std::optional<std::string> first_changed(const StringMap& stamps) {
  for (const auto& [path, stamp] : stamps) {
    if (file_stamp(path) != stamp) return path;
  }
  return std::nullopt;
}

TempFolder::TempFolder(const Path& parent) : path_(fs::absolute(parent) / unique_name()) {
  fs::create_directories(path_);
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace apexbuild
