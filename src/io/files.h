// The file system. Every error is led by the path.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/function_ref.h"

namespace pentad::io {

/// Throws unless this is a regular file: reading a pipe or a device might never end.
int64_t fileSize(const std::string& path);
void readFilePart(const std::string& path, int64_t offset, std::span<std::byte> target);
std::string readFile(const std::string& path, int64_t maxBytes = INT64_MAX);

using ByteSink = FunctionRef<void(std::span<const std::byte>)>;

/// A file that takes the place of `path` only when it is committed, so that a failure loses nothing.
/// It keeps the old file's mode. A link is itself replaced, since its target may belong to something else.
class StagedFile {
 public:
  /// Makes the folders that `path` needs.
  StagedFile(std::string path, FunctionRef<void(ByteSink)> writeAll);
  ~StagedFile();
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  void commit();

 private:
  std::string path_;
  std::string stagingPath_;
};

void writeFile(const std::string& path, std::span<const std::byte> bytes);

/// Where to write a file that the user named, who means a link's target.
std::string followLinks(const std::string& path);

bool isFolder(const std::string& path);

/// The path of a file that the file `owner` refers to. Throws if it lies outside the owner's folder.
std::string pathBeside(const std::string& owner, std::string_view relative);

}  // namespace pentad::io
