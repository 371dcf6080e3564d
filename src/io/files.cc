#include "io/files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "base/text.h"
#include "io/errors.h"

namespace pentad::io {
namespace {

namespace fs = std::filesystem;

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

[[noreturn]] void failWithErrno(const std::string& path, std::string_view action) {
  fail(path, "cannot {} the file: {}", action, std::generic_category().message(errno));
}

bool isInside(const fs::path& file, const fs::path& folder) {
  return !folder.empty() &&
         std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first == folder.end();
}

}  // namespace

int64_t fileSize(const std::string& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (!error && !fs::is_regular_file(status)) fail(path, "is not a regular file");
  const uintmax_t size = error ? 0 : fs::file_size(path, error);
  if (error) fail(path, "cannot read the file: {}", error.message());
  return static_cast<int64_t>(size);
}

void readFilePart(const std::string& path, int64_t offset, std::span<std::byte> target) {
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file) failWithErrno(path, "read");
  while (!target.empty()) {
    const ssize_t count = pread(fileno(file.get()), target.data(), target.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) failWithErrno(path, "read");
    if (count == 0) fail(path, "the file shrank while it was read");
    target = target.subspan(count);
    offset += count;
  }
}

std::string readFile(const std::string& path, int64_t maxBytes) {
  const int64_t size = fileSize(path);
  if (size > maxBytes) fail(path, "the file has {} bytes, and the limit is {}", size, maxBytes);
  std::string bytes = attributeErrors(path, [&] { return std::string(size, '\0'); });
  readFilePart(path, 0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

StagedFile::StagedFile(std::string path, FunctionRef<void(ByteSink)> writeAll) : path_(std::move(path)) {
  static std::atomic<int> counter = 0;
  std::error_code error;
  const fs::file_status old = fs::status(path_, error);
  // Renaming would replace a device too.
  if (fs::exists(old) && !fs::is_regular_file(old) && !fs::is_symlink(path_, error)) {
    fail(path_, "is not a regular file");
  }
  const fs::path folder = fs::path(path_).parent_path();
  if (!folder.empty() && !fs::create_directories(folder, error) && error) {
    fail(folder.string(), "cannot make the folder: {}", error.message());
  }

  stagingPath_ = folder / formatText(".pentad-{}-{}", getpid(), counter++);
  // Whatever has this name was left by an earlier process, and might be a link.
  std::remove(stagingPath_.c_str());
  File file(std::fopen(stagingPath_.c_str(), "wbxe"));
  if (!file) failWithErrno(path_, "write");
  // This fails only on file systems that have no modes to keep.
  if (fs::is_regular_file(old)) {
    fchmod(fileno(file.get()), static_cast<mode_t>(old.permissions() & fs::perms::all));
  }
  try {
    writeAll([&](std::span<const std::byte> bytes) {
      if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, file.get()) != 1) {
        failWithErrno(path_, "write");
      }
    });
    // Otherwise a crash could keep the rename and lose the bytes. EINVAL means that nothing can be synced.
    if (std::fflush(file.get()) != 0 || (fsync(fileno(file.get())) != 0 && errno != EINVAL)) {
      failWithErrno(path_, "write");
    }
    if (std::fclose(file.release()) != 0) failWithErrno(path_, "write");
  } catch (...) {
    std::remove(stagingPath_.c_str());
    throw;
  }
}

StagedFile::~StagedFile() {
  if (!stagingPath_.empty()) std::remove(stagingPath_.c_str());
}

void StagedFile::commit() {
  if (std::rename(stagingPath_.c_str(), path_.c_str()) != 0) failWithErrno(path_, "write");
  stagingPath_.clear();
}

void writeFile(const std::string& path, std::span<const std::byte> bytes) {
  StagedFile(path, [&](ByteSink write) { write(bytes); }).commit();
}

std::string followLinks(const std::string& path) {
  std::error_code error;
  if (!fs::is_symlink(path, error)) return path;
  const fs::path target = fs::canonical(path, error);
  if (error) fail(path, "cannot follow the link: {}", error.message());
  return target;
}

bool isFolder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

std::string pathBeside(const std::string& owner, std::string_view relative) {
  const fs::path name = fs::path(relative).lexically_normal();
  if (name.empty() || relative.find('\0') != std::string_view::npos) fail(owner, "a shard has no valid path");
  if (name.is_absolute() || *name.begin() == "..") {
    fail(owner, "the shard path '{}' leaves the model's folder", relative);
  }
  const fs::path folder = fs::path(owner).parent_path();
  const fs::path path = folder / name;

  // Download caches and build systems link all of a model's files to one other folder.
  std::error_code error;
  const fs::path target = fs::canonical(path, error);
  if (error) fail(path.string(), "cannot read the shard: {}", error.message());
  if (!isInside(target, fs::canonical(folder / ".", error)) &&
      !isInside(target, fs::canonical(owner, error).parent_path())) {
    fail(owner, "the shard '{}' is a link that leaves the model's folder", relative);
  }
  return path;
}

}  // namespace pentad::io
