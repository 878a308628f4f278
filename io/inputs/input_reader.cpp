#include "io/input_reader.hpp"

#include <algorithm>
#include <iterator>
#include <stdexcept>
#include <utility>

#include "io/flesnet/digi_reader.hpp"
#include "io/flesnet/mapping.hpp"
#include "io/inputs/files.hpp"
#include "io/slices/slice_file.hpp"
#include "io/slices/stream.hpp"

namespace fles::io {
namespace {

Stream open_stream(const InputFiles& input, const Setup& setup) {
  if (input.from.empty()) throw std::invalid_argument("name an input");
  const InputKind kind = kind_of_input(input.from);
  const std::vector<std::string> files = files_of_input(input.from);
  if (!holds_digis(kind)) return Stream(open_hits(files[0], setup, Ordering::kCheckFirst, kAllStations, 1));
  const bool looks_beside = input.downstream.empty() && !setup.downstream.layers.empty();
  std::optional<Feed<Hits>> beside;
  if (const std::filesystem::path hits = looks_beside ? downstream_beside(files[0]) : input.downstream; !hits.empty())
    beside.emplace(open_hits_beside(hits, setup, kAllStations, 1));
  if (kind == InputKind::kDigiSlices)
    return Stream(Feed<Digis>(std::make_unique<SliceReader<Digis>>(files[0], kAllStations, 1), OnFault::kEnd),
                  std::move(beside));
  const Mapping mapping = flesnet::read_mapping(input.mapping.empty() ? mapping_beside(files[0]) : input.mapping);
  return Stream(Feed<Digis>(flesnet::open_digis(files, mapping, {}), OnFault::kEnd), std::move(beside));
}

}  // namespace

struct InputReader::State {
  Stream stream;
  std::vector<Loss> waiting{};  ///< The stream reads ahead, so it knows of losses before their rows are due.

  /// Those before the rows that are still to come.
  std::vector<Loss> take_due_losses() {
    std::ranges::move(stream.take_losses(), std::back_inserter(waiting));
    const std::int64_t until_ns = stream.complete_until_ns();
    std::vector<Loss> due;
    for (const Loss& loss : std::exchange(waiting, {})) {
      if (const auto part = loss.within({loss.time.begin_ns, until_ns})) due.push_back(*part);
      if (const auto rest = loss.within({until_ns, loss.time.end_ns})) waiting.push_back(*rest);
    }
    return due;
  }
};

InputReader::InputReader(const InputFiles& files, const Setup& setup) : state_(new State{open_stream(files, setup)}) {}
InputReader::~InputReader() = default;
InputReader::InputReader(InputReader&& other) noexcept = default;
InputReader& InputReader::operator=(InputReader&& other) noexcept = default;

bool InputReader::has_digis() const { return std::holds_alternative<Feed<Digis>>(state_->stream.main()); }

std::optional<InputRows> InputReader::read(std::size_t rows) {
  constexpr std::int64_t kEnd = Feed<Hits>::kEnd;
  Stream& stream = state_->stream;
  while (stream.complete_until_ns() < kEnd) {
    const std::shared_ptr<const Piece> piece = stream.read(kEnd, std::max<std::size_t>(rows, 1));
    if (piece->rows() == 0) continue;
    SliceInput parts;
    piece->add_components(piece->times(), parts);
    InputRows taken{{}, {}, stream.input_events(piece->times()), state_->take_due_losses()};
    for (const DigisView& part : parts.digis) append_rows(taken.digis, part);
    for (const HitsView& part : parts.hits) append_rows(taken.hits, part);
    return taken;
  }
  if (std::vector<Loss> last = state_->take_due_losses(); !last.empty()) return InputRows{{}, {}, {}, std::move(last)};
  if (const std::string fault = stream.fault(); !fault.empty()) throw FileError(fault);
  return std::nullopt;
}

std::map<std::string, std::uint64_t> InputReader::losses() const {
  const Losses all = state_->stream.losses();
  return {all.begin(), all.end()};
}

}  // namespace fles::io
