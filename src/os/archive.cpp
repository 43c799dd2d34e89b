#include "os/archive.h"

#include <fmt/chrono.h>
#include <zip.h>

#include <array>
#include <memory>

#include "base/regex.h"
#include "os/files.h"

namespace apexbuild {
namespace {

using Zip = std::unique_ptr<zip_t, decltype(&zip_discard)>;

constexpr zip_uint32_t kLinkType = 0120000;

zip_uint32_t unix_mode(File::Kind kind) {
  if (kind == File::Kind::Symlink) return kLinkType | 0777U;
  return kind == File::Kind::Executable ? 0100755 : 0100644;
}

File::Kind kind_of_mode(zip_uint32_t mode) {
  if ((mode & 0170000U) == kLinkType) return File::Kind::Symlink;
  return (mode & 0100U) != 0 ? File::Kind::Executable : File::Kind::Regular;
}

// libzip stores local time, so hand it the moment whose local reading is `time` in UTC.
std::time_t zone_neutral(std::int64_t time) {
  constexpr std::int64_t kFirstZipDay = 315532800;
  const std::time_t moment = std::max(time, kFirstZipDay);
  std::tm reading = fmt::gmtime(moment);
  reading.tm_isdst = -1;
  return std::mktime(&reading);
}

std::string zip_message(int code) {
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  std::string message = zip_error_strerror(&error);
  zip_error_fini(&error);
  return message;
}

// nullopt if it does not match its size or its checksum. Memory goes only to what is really there.
std::optional<File> read_entry(zip_t* zip, const zip_stat_t& entry) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> stream(
      zip_fopen_index(zip, entry.index, 0), zip_fclose);
  if (!stream) return std::nullopt;
  zip_uint32_t attributes = 0;
  zip_file_get_external_attributes(zip, entry.index, 0, nullptr, &attributes);
  File file{"", kind_of_mode(attributes >> 16U)};
  for (std::array<char, 1U << 16U> block; file.content.size() <= entry.size;) {
    const zip_int64_t count = zip_fread(stream.get(), block.data(), block.size());
    if (count == 0 && file.content.size() == entry.size) return file;
    if (count <= 0) break;
    file.content.append(block.data(), count);
  }
  return std::nullopt;
}

}  // namespace

void write_zip(const Path& archive, const Tree& files, std::int64_t time, const std::string& last) {
  int code = 0;
  Zip zip(zip_open(archive.string().c_str(), ZIP_CREATE | ZIP_TRUNCATE, &code), zip_discard);
  const auto check = [&](bool ok) {
    if (ok) return;
    const bool full = zip && zip_error_code_system(zip_get_error(zip.get())) == ENOSPC;
    fail(Exit::Environment, full ? "disk-full" : "file-unusable",
         fmt::format("Cannot write {}.", archive),
         "Check that the disk has space and that the folder is yours.",
         zip ? zip_strerror(zip.get()) : zip_message(code));
  };
  check(zip != nullptr);
  for (const bool at_end : {false, true}) {
    for (const auto& [name, file] : files) {
      if (name.starts_with(last) != at_end) continue;
      zip_source_t* source =
          zip_source_buffer(zip.get(), file.content.data(), file.content.size(), 0);
      const auto index = zip_file_add(zip.get(), name.c_str(), source, ZIP_FL_ENC_UTF_8);
      check(index >= 0);
      const bool packed = name.ends_with(".whl");
      zip_set_file_compression(zip.get(), index, packed ? ZIP_CM_STORE : ZIP_CM_DEFLATE,
                               packed ? 0 : 6);
      zip_file_set_mtime(zip.get(), index, zone_neutral(time), 0);
      zip_file_set_external_attributes(zip.get(), index, 0, ZIP_OPSYS_UNIX,
                                       unix_mode(file.kind) << 16U);
    }
  }
  check(zip_close(zip.get()) == 0);
  std::ignore = zip.release();  // zip_close has freed it.
}

Tree read_zip(const Path& archive, Exit exit, const std::string& pattern) {
  const auto refuse = [&](const std::string& why) {
    fail(exit, "bad-archive", fmt::format("{} cannot be unpacked: {}.", archive, why),
         "Download or build it again.");
  };
  int code = 0;
  const Zip zip(zip_open(archive.string().c_str(), ZIP_RDONLY, &code), zip_discard);
  if (!zip) refuse(zip_message(code));
  const Regex wanted(pattern);
  TreeMeter meter(archive.string(), exit);
  std::vector<zip_stat_t> entries;
  for (zip_int64_t index = 0; index < zip_get_num_entries(zip.get(), 0); ++index) {
    zip_stat_t entry;
    if (zip_stat_index(zip.get(), index, 0, &entry) != 0) refuse(zip_strerror(zip.get()));
    const std::string name = entry.name;
    if (!is_safe_relative(name)) refuse(fmt::format("{} would land outside its folder", name));
    meter.add(name, entry.size);
    if (!name.ends_with('/') && wanted.found_in(name)) entries.push_back(entry);
  }
  Tree files;
  for (const auto& entry : entries) {
    std::optional<File> file = read_entry(zip.get(), entry);
    if (!file) refuse(fmt::format("{} is damaged", entry.name));
    if (!files.emplace(entry.name, std::move(file).value()).second)
      refuse(fmt::format("{} is in it twice", entry.name));
  }
  return files;
}

}  // namespace apexbuild
