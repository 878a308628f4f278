#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "qa/assess.hpp"
#include "qa/json.hpp"
#include "tests/cli/process.hpp"

namespace fles::qa::test {

using io::test::contents;
using io::test::replaced;
using io::test::Scratch;
using Json = nlohmann::json;
using List = std::vector<int>;

struct MadeParticle {
  int collision = 0;
  int parent = -1;
  std::int64_t pdg = 211;
  int origin = 0;
  double p = 2;
  List stations{0, 1, 2, 3};
  double birth_z = 0;
};

struct MadeIdentity {
  List hits{};
  std::string species = "e mu pi k p";
  int ring = -1;
  double ring_electron = 0;
  double trd_electron = 0;
  std::optional<double> mass2{};  ///< Its error is 0.01.
};

struct MadeTrack {
  List hits;
  int event = -1;
  double x = 0;  ///< The truth is zero, and the error 0.01.
  double qp = 0.5;
  double sigma_qp = 0.01;
  MadeIdentity identity{};
};

struct MadeEvent {
  int collision;
  std::uint64_t triggers = 0;
  double z = 0;
};

/// A set and a result, written row by row. Particles fly along the z axis through six stations, and collision `i` is at
/// 1000 (i + 1) ns. Everything is named by the order in which it was added.
class MadeSet {
 public:
  std::string menu = "format_version = 1\n";
  Json summary{{"format_version", 1}, {"keep", "all"}, {"windows_flagged", 0}, {"lines", Json::object()}};
  std::int64_t epoch_ns = 0;
  std::uint64_t id_factor = 1;  ///< Ids are their numbers times this odd number, modulo 2^64.
  int collisions = 1;
  std::vector<std::string> layers;  ///< The detector of each station from the seventh on.

  int hit(int station, int collision = 0) {
    hits_.emplace_back(station, collision);
    return static_cast<int>(hits_.size()) - 1;
  }
  void link(int hit, int particle) { links_.emplace_back(hit, particle); }

  int particle(const MadeParticle& made) {
    const int number = static_cast<int>(particles_.size());
    particles_.push_back(made);
    for (const int station : made.stations) link(hit(station, made.collision), number);
    return number;
  }
  [[nodiscard]] List hits_of(int particle) const {
    List hits;
    for (const auto& [hit, owner] : links_) {
      if (owner == particle) hits.push_back(hit);
    }
    return hits;
  }

  int track(const MadeTrack& made) {
    tracks_.push_back(made);
    return static_cast<int>(tracks_.size()) - 1;
  }
  /// A particle and its perfect track, whose number it returns.
  int found(const MadeParticle& made, int event = -1) { return track({hits_of(particle(made)), event}); }
  MadeIdentity& identity(int track) { return tracks_[track].identity; }
  int ring(const List& hits) {
    rings_.push_back(hits);
    return static_cast<int>(rings_.size()) - 1;
  }
  int event(const MadeEvent& made) {
    events_.push_back(made);
    return static_cast<int>(events_.size()) - 1;
  }
  void candidate(int event, const std::string& channel, std::int64_t pdg, double mass, const List& tracks) {
    std::string ids;
    for (const int track : tracks) ids += fmt::format(" {}", kLongId + std::to_string(track));
    candidates_.push_back(
        fmt::format("{}{},{},{},{},{},0.01,0,0,2,1,1,1,5,0.1,1\n", kLongId, event, channel, pdg, mass, ids.substr(1)));
  }

  [[nodiscard]] std::filesystem::path set() const { return scratch / "set"; }
  [[nodiscard]] std::filesystem::path out() const { return scratch / "out"; }

  void write() const {
    std::filesystem::create_directories(set());
    std::filesystem::create_directories(out());
    write_set();
    write_result();
    if (!layers.empty()) write_identities();
  }
  void edit(const std::string& file, std::string_view from, std::string_view to) const {
    scratch.write(file, replaced(contents(scratch / file), from, to));
  }

  /// Of the files as they are.
  [[nodiscard]] Report read() const {
    const Truth truth(set());
    return assess(truth, Result(out(), truth));
  }
  [[nodiscard]] std::string error() const {
    return scratch.error_of([&] { return read(); });
  }
  [[nodiscard]] Json figures() const {
    write();
    return Json::parse(to_json(read()));
  }

  Scratch scratch;

 private:
  static constexpr const char* kLongId = "1717986918400003000000";

  [[nodiscard]] std::uint64_t id(int number) const { return id_factor * static_cast<std::uint64_t>(number); }
  [[nodiscard]] std::uint64_t finder_id(int hit) const { return ~id(hit); }
  [[nodiscard]] std::int64_t time(int collision) const { return epoch_ns + 1000 * (collision + 1); }
  static int z(int station) { return 10 * (station + 1); }

  [[nodiscard]] std::string ids_of(const List& hits) const {
    std::string ids;
    for (const int hit : hits) {
      ids +=
          fmt::format("{}{}", ids.empty() ? "" : " ", summary.value("input", "") == "digis" ? finder_id(hit) : id(hit));
    }
    return ids;
  }

  void write_set() const {
    std::string text = "[target]\nposition = [0, 0, 0]\n";
    for (int station = 0; station < 6; ++station) {
      text += fmt::format("[[station]]\ndetector = 'sts'\nz = {}\nhalf_size = [9, 9]\nradiation_lengths = 0.01\n",
                          z(station));
    }
    for (int station = 6; const std::string& detector : layers) {
      text += fmt::format(
          "[[station]]\ndetector = '{}'\nz = {}\nhalf_size = [9, 9]\nradiation_lengths = 0.01\nmax_dt = 3\n", detector,
          z(station++));
      if (detector != "rich") continue;
      text += "optics = {mirror_centre = [50, 100], camera_centre = [50, 260], camera_half_size = [40, 20]}\n";
    }
    scratch.write("set/setup.toml", text);
    scratch.write("out/setup_used.toml", text);

    text = "hit_id,station,x,y,z,t,dx,dy,dxy,dt,front,back,finder_id,deposit\n";
    for (int hit = 0; const auto& [station, collision] : hits_) {
      text += fmt::format("{},{},0,0,{},{}.25,0.01,0.01,0,3,-1,-1,{},5\n", id(hit), station, z(station),
                          time(collision), finder_id(hit));
      ++hit;
    }
    scratch.write("set/hits.csv", text);

    text = "hit_id,particle_id\n";
    for (const auto& [hit, particle] : links_) text += fmt::format("{},{}\n", id(hit), id(particle));
    scratch.write("set/truth_hits.csv", text);

    text = "event_id,t,x,y,z\n";
    for (int collision = 0; collision < collisions; ++collision) {
      text += fmt::format("{},{},0,0,0\n", id(collision), time(collision));
    }
    scratch.write("set/truth_events.csv", text);

    text = "particle_id,event_id,parent_id,pdg,charge,origin,vx,vy,vz,px,py,pz,x1,y1,z1,px1,py1,pz1,t1\n";
    for (int number = 0; const MadeParticle& p : particles_) {
      text += fmt::format("{0},{1},{2},{3},1,{4},0,0,{5},0,0,{6},0,0,{7},0,0,{6},{8}.25\n", id(number++),
                          id(p.collision), p.parent < 0 ? "-1" : std::to_string(id(p.parent)), p.pdg, p.origin,
                          p.birth_z, p.p, p.stations.empty() ? 0 : z(p.stations.front()), time(p.collision));
    }
    scratch.write("set/truth_particles.csv", text);
  }

  void write_result() const {
    std::string text =
        "track_id,hit_ids,event_id,z,x,y,tx,ty,qp,t,sigma_x,sigma_y,sigma_tx,sigma_ty,sigma_qp,sigma_t,chi2,ndf,"
        "momentum_measured\n";
    for (int number = 0; const MadeTrack& track : tracks_) {
      const auto [station, collision] = hits_[track.hits.front()];
      text += fmt::format("{}{},{},{},{},{},0,0,0,{},{}.25,0.01,0.01,0.01,0.01,{},1,3,3,1\n", kLongId, number++,
                          ids_of(track.hits), track.event < 0 ? "-1" : kLongId + std::to_string(track.event),
                          z(station), track.x, track.qp, time(collision), track.sigma_qp);
    }
    scratch.write("out/tracks.csv", text);

    text = "event_id,x,y,z,t,sigma_x,sigma_y,sigma_z,sigma_t,tracks,primaries,triggers\n";
    for (int number = 0; const MadeEvent& event : events_) {
      const auto tracks = std::ranges::count(tracks_, number, &MadeTrack::event);
      text += fmt::format("{0}{1},0,0,{2},{3}.5,1,1,1,1,{4},{4},{5}\n", kLongId, number++, event.z,
                          time(event.collision), tracks, event.triggers);
    }
    scratch.write("out/events.csv", text);

    text =
        "event_id,channel,pdg,mass,track_ids,sigma_mass,px,py,pz,chi2,ndf,chi2_primary,decay_length,sigma_decay_length,"
        "ctau\n";
    for (const std::string& row : candidates_) text += row;
    scratch.write("out/candidates.csv", text);

    Json counts{{"hits", hits_.size()},
                {"tracks", tracks_.size()},
                {"events", events_.size()},
                {"candidates", candidates_.size()}};
    counts.update(summary);
    scratch.write("out/summary.json", counts.dump());
    scratch.write("out/menu.toml", menu);
  }

  void write_identities() const {
    std::string text =
        "track_id,species,hit_ids,trd_electron,beta,mass2,sigma_mass2,ring_id,ring_distance,ring_electron\n";
    for (int number = 0; const MadeTrack& track : tracks_) {
      const MadeIdentity& seen = track.identity;
      text += fmt::format("{}{},{},{},{},{},{},0.01,{},0,{}\n", kLongId, number++, seen.species, ids_of(seen.hits),
                          seen.trd_electron, seen.mass2 ? 0.9 : 0, seen.mass2.value_or(0),
                          seen.ring < 0 ? "-1" : kLongId + std::to_string(seen.ring), seen.ring_electron);
    }
    scratch.write("out/identities.csv", text);

    text = "ring_id,hit_ids,x,y,t,radius,a,b,phi\n";
    for (int number = 0; const List& hits : rings_) {
      text += fmt::format("{}{},{},0,50,{},5,5.2,4.8,0\n", kLongId, number++, ids_of(hits),
                          time(hits_[hits.front()].second));
    }
    scratch.write("out/rings.csv", text);
  }

  std::vector<std::pair<int, int>> hits_, links_;
  std::vector<MadeParticle> particles_;
  std::vector<MadeTrack> tracks_;
  std::vector<List> rings_;
  std::vector<MadeEvent> events_;
  std::vector<std::string> candidates_;
};

/// A share as "count/of".
inline std::string counts(const Json& parent, const char* key) {
  const Json& details = parent.at("details").at(key);
  return details.at("count").dump() + "/" + details.at("of").dump();
}

/// Seven findable particles, five of them found; eight tracks, with a ghost and a clone; and one track that is too
/// short.
inline void add_mixed_tracks(MadeSet& made) {
  const int whole = made.particle({.stations = {0, 1, 2, 3, 4, 5}});
  const List hits = made.hits_of(whole);
  made.track({{hits[0], hits[1], hits[2], hits[3], hits[4]}});
  made.track({{hits[2], hits[3], hits[4], hits[5]}});

  const List slow = made.hits_of(made.particle({.p = 1}));
  made.track({{slow[0], slow[1], slow[2], made.hit(3)}});
  const List spoilt = made.hits_of(made.particle({}));
  made.track({{spoilt[0], spoilt[1], spoilt[2], made.hit(3), made.hit(4)}});
  const List cut = made.hits_of(made.particle({.origin = 2, .p = 0.5}));
  made.track({{cut[0], cut[1], cut[2]}});

  made.found({});
  made.found({.origin = 1});
  made.found({.origin = 1, .p = 0.2, .stations = {2, 3, 4, 5}});
  made.found({.stations = {0, 1, 2, 4, 5}});
  made.particle({.p = 0.1});
}

}  // namespace fles::qa::test
