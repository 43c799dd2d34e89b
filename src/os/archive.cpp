#include "os/archive.h"

#include <zip.h>

#include <memory>

#include "base/regex.h"
#include "os/files.h"

namespace apexbuild {
namespace {

using Zip = std::unique_ptr<zip_t, decltype(&zip_discard)>;

constexpr std::uint64_t kMostUnpacked = 16 * kGiB;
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
  std::tm reading{};
  gmtime_r(&moment, &reading);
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

}  // namespace

void write_zip(const Path& archive, const Tree& files, std::int64_t time, const std::string& last) {
  int code = 0;
  Zip zip(zip_open(archive.c_str(), ZIP_CREATE | ZIP_TRUNCATE, &code), zip_discard);
  const auto check = [&](bool ok) {
    if (ok) return;
    fail(Exit::Environment, "file-unusable", fmt::format("Cannot write {}.", archive),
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
  const Zip zip(zip_open(archive.c_str(), ZIP_RDONLY, &code), zip_discard);
  if (!zip) refuse(zip_message(code));
  const Regex wanted(pattern);
  Tree files;
  std::uint64_t total = 0;
  for (zip_int64_t index = 0; index < zip_get_num_entries(zip.get(), 0); ++index) {
    zip_stat_t entry;
    if (zip_stat_index(zip.get(), index, 0, &entry) != 0) refuse(zip_strerror(zip.get()));
    const std::string name = entry.name;
    if (!is_safe_relative(name)) refuse(fmt::format("{} would land outside its folder", name));
    if (name.ends_with('/') || !wanted.found_in(name)) continue;
    if (entry.size > kMostUnpacked - total) refuse("it holds more than 16 GiB");
    total += entry.size;

    zip_uint32_t attributes = 0;
    zip_file_get_external_attributes(zip.get(), index, 0, nullptr, &attributes);
    // One byte more than stated, so that libzip reaches the end and tests the checksum.
    File file{std::string(entry.size + 1, '\0'), kind_of_mode(attributes >> 16U)};
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> stream(
        zip_fopen_index(zip.get(), index, 0), zip_fclose);
    if (!stream ||
        zip_fread(stream.get(), file.content.data(), entry.size + 1) !=
            static_cast<zip_int64_t>(entry.size) ||
        zip_fread(stream.get(), &file.content.back(), 1) != 0) {
      refuse(name + " is damaged");
    }
    file.content.pop_back();
    if (!files.emplace(name, std::move(file)).second) refuse(name + " is in it twice");
  }
  return files;
}

}  // namespace apexbuild
