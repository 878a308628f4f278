#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "io/text/table_writer.hpp"
#include "sim/output/fed_digis.hpp"
#include "sim/truth.hpp"

// The tables of a set, in the columns and the order of the reference formats.
namespace fles::sim {

struct EventTable : io::TableWriter {
  explicit EventTable(const std::filesystem::path& path)
      : TableWriter(path, "event_id,t,x,y,z,impact_parameter,reaction_plane") {}

  void append(const TrueEvent& event) {
    add(event.id, event.time, event.vertex[0], event.vertex[1], event.vertex[2]);
    add(static_cast<float>(event.impact_parameter), static_cast<float>(event.reaction_plane));
    end_row();
  }
};

struct ParticleTable : io::TableWriter {
  explicit ParticleTable(const std::filesystem::path& path)
      : TableWriter(
            path,
            "particle_id,event_id,parent_id,pdg,charge,origin,vx,vy,vz,px,py,pz,x1,y1,z1,px1,py1,pz1,t1,embedded") {}

  void append(const TrueParticle& particle) {
    add(particle.id, particle.event, particle.parent, particle.pdg, particle.charge, static_cast<int>(particle.origin));
    const Crossing first = particle.first.value_or(Crossing{});
    for (const Vector& vector : {particle.vertex, particle.momentum, first.position, first.momentum}) {
      for (const double value : vector) add(static_cast<float>(value));
    }
    add(first.time, particle.embedded ? 1 : 0);
    end_row();
  }
};

/// A hit's id is its row.
struct HitTables {
  HitTables(const std::filesystem::path& hit_path, const std::filesystem::path& link_path)
      : hits(hit_path, "hit_id,station,x,y,z,t,dx,dy,dxy,dt,front,back,finder_id,deposit"),
        links(link_path, "hit_id,particle_id") {}

  void append(const FedHit& fed) {
    const Hit& hit = fed.hit;
    hits.add(rows, hit.station, hit.x, hit.y, hit.z, hit.time, hit.dx, hit.dy, hit.dxy, hit.dt, hit.front, hit.back,
             hit.id);
    hits.add(hit.deposit);
    hits.end_row();
    for (const std::int64_t particle : fed.particles) {
      links.add(rows, particle);
      links.end_row();
    }
    ++rows;
  }

  io::TableWriter hits, links;

  std::uint64_t rows = 0;
};

}  // namespace fles::sim
