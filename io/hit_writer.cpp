#include "io/hit_writer.hpp"

namespace fles::io {

HitWriter::HitWriter(const std::filesystem::path& path)
    : TableWriter(path, "hit_id,station,x,y,z,t,dx,dy,dxy,dt,front,back") {}

void HitWriter::append(const Hit& hit) {
  add(hit.id, hit.station, hit.x, hit.y, hit.z, hit.time, hit.dx, hit.dy, hit.dxy, hit.dt, hit.front, hit.back);
  end_row();
}

void write_hits(const std::filesystem::path& path, const Hits& hits) {
  HitWriter writer(path);
  for (std::size_t row = 0; row < hits.size(); ++row) writer.append(hits[row]);
  writer.sync();
  writer.publish();
}

}  // namespace fles::io
