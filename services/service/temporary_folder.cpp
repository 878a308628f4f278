#include "services/service/temporary_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdlib>

#include "io/files/file_error.hpp"

namespace fles::farm {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTemporaryPrefix = "fles-run-files-";
constexpr int kOpenFolder = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;

void remove_abandoned_folders() {
  std::error_code ignored;
  for (const fs::path& folder : fs::directory_iterator(fs::temp_directory_path(), ignored)) {
    const int number =
        folder.filename().string().starts_with(kTemporaryPrefix) ? ::open(folder.c_str(), kOpenFolder) : -1;
    if (number < 0) continue;
    const Descriptor lock(number, "open");
    struct stat status {};
    // An empty one may be about to be locked.
    if (::fstat(number, &status) == 0 && status.st_uid == ::geteuid() && !fs::is_empty(folder, ignored) &&
        ::flock(number, LOCK_EX | LOCK_NB) == 0)
      fs::remove_all(folder, ignored);
  }
}

fs::path make_temporary_folder() {
  remove_abandoned_folders();
  std::string name = fs::temp_directory_path() / (std::string(kTemporaryPrefix) + "XXXXXX");
  if (::mkdtemp(name.data()) == nullptr) throw io::FileError::from_errno(name, "create the folder", errno);
  return name;
}

}  // namespace

TemporaryFolder::TemporaryFolder()
    : path_(make_temporary_folder()), lock_(::open(path_.c_str(), kOpenFolder), path_.string()) {
  checked(::flock(lock_.number(), LOCK_SH), "cannot lock " + path_.string());
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace fles::farm
