#include "calib/v0s.hpp"

#include <Eigen/Cholesky>
#include <numbers>

#include "calib/median.hpp"
#include "io/setup/menu_file.hpp"
#include "reco/data/units.hpp"

namespace fles::calib {
namespace {

/// A Lambda's daughters have at most 0.101 GeV across its path, and a photon's none. So no pair can be two of these.
constexpr float kBorderQt = 0.115F;
constexpr std::array kSpecies{V0Species{310, 0.497611, kPionMass, 0.40F, 0.60F, kBorderQt, 1, 1e-3},
                              V0Species{3122, 1.115683, kProtonMass, 1.085F, 1.16F, 0.02F, kBorderQt, 3e-4}};

/// The offsets of q/p that are tried, in errors of a track's q/p.
constexpr double kOffsetStep = 0.3;
constexpr int kStepsEachWay = 200;
constexpr int kOffsets = 2 * kStepsEachWay + 1;
constexpr std::array kPurities{0.01, 0.1, 0.3, 0.5, 0.7, 0.9};

/// For each offset: how much likelier the candidate's mass is for a decay than for chance, which is flat.
Eigen::ArrayXd likelihood_ratios(const V0& v0, double step) {
  const V0Species& species = *v0.species;
  const double peak = (species.most_mass - species.least_mass) / (std::sqrt(2 * std::numbers::pi) * v0.mass_error);
  Eigen::ArrayXd ratios(kOffsets);
  for (int i = 0; i < kOffsets; ++i) {
    const double offset = (i - kStepsEachWay) * step;
    const double mass = species.mass_of(v0.daughters + Daughters(0, 0, offset, 0, 0, offset));
    ratios[i] = std::isfinite(mass) ? peak * std::exp(-0.5 * square((mass - species.mass) / v0.mass_error)) : 0;
  }
  return ratios;
}

}  // namespace

double V0Species::mass_of(const Daughters& daughters) const {
  Eigen::Vector3d momentum = Eigen::Vector3d::Zero();
  double energy = 0;
  for (const auto& [first, own_mass] : {std::pair{0, positive_mass}, {3, kPionMass}}) {
    const double p = 1 / std::abs(daughters[first + 2]);
    momentum += Eigen::Vector3d(daughters[first], daughters[first + 1], 1).normalized() * p;
    energy += std::hypot(p, own_mass);
  }
  return std::sqrt(square(energy) - momentum.squaredNorm());
}

const V0Species* v0_species_of(std::int32_t pdg) {
  const auto* const found = std::ranges::find(kSpecies, pdg, &V0Species::pdg);
  return found == kSpecies.end() ? nullptr : found;
}

Menu menu_of_v0s() {
  Menu menu = io::default_menu();
  std::erase_if(menu.channels, [](const Channel& channel) { return v0_species_of(channel.pdg) == nullptr; });
  for (Channel& channel : menu.channels) {
    const V0Species& species = *v0_species_of(channel.pdg);
    channel.antiparticle = false;
    channel.vetoes.clear();
    std::erase_if(channel.cuts, [](const Cut& cut) { return cut.variable == "mass" || cut.variable == "qt"; });
    channel.cuts.push_back({"mass", species.least_mass, species.most_mass});
    channel.cuts.push_back({"qt", species.least_qt, species.most_qt});
  }
  return menu;
}

std::optional<V0> fit_v0(const V0Species& species, std::span<const Trajectory* const> tracks, Record record,
                         double most_chi2) {
  using Locals = Eigen::Matrix<double, 9, 1>;  // The vertex, and the daughters.
  Eigen::Matrix<double, 9, 9> information = Eigen::Matrix<double, 9, 9>::Zero();
  Locals pull = Locals::Zero();
  double chi2 = -tracks[0]->chi2 - tracks[1]->chi2;
  for (const auto& [weight, local, residuals] : record.blocks) {
    const Eigen::MatrixXd weighted = local.transpose() * weight;
    information += weighted * local;
    pull += weighted * residuals;
    chi2 += residuals.dot(weight * residuals);
  }
  const Eigen::Matrix<double, 9, 9> covariance = information.llt().solve(decltype(information)::Identity());
  const Locals change = covariance * pull;
  if (!(chi2 - change.dot(pull) < most_chi2)) return std::nullopt;

  constexpr double kStep = 1e-6;
  Daughters daughters;
  daughters << tracks[0]->start.tail<3>(), tracks[1]->start.tail<3>();
  daughters += change.tail<6>();
  const double mass = species.mass_of(daughters);
  Locals gradient = Locals::Zero();
  for (int i = 0; i < 6; ++i)
    gradient[3 + i] = (species.mass_of(daughters + kStep * Daughters::Unit(i)) - mass) / kStep;
  const double variance = gradient.dot(covariance * gradient) + square(species.model_error);
  if (!(variance > 0)) return std::nullopt;

  // Rows come in pairs, so the second says nothing.
  Eigen::MatrixXd local = Eigen::MatrixXd::Zero(2, 9);
  local.row(0) = gradient;
  record.blocks.push_back({Eigen::MatrixXd::Identity(2, 2) / square(species.model_error), local,
                           Eigen::Vector2d(species.mass - mass + gradient.dot(change), 0)});
  record.parts.push_back(kNoPart);
  record.global.conservativeResizeLike(Eigen::MatrixXd::Zero(record.global.rows() + 2, kMotions));
  return V0{&species, daughters, std::sqrt(variance), std::sqrt(covariance(8, 8)), std::move(record)};
}

std::vector<double> probabilities_of(std::span<const V0> candidates) {
  using Table = Eigen::Array<double, Eigen::Dynamic, kPurities.size()>;  // By offset and purity.
  std::vector<double> qp_errors;
  for (const V0& v0 : candidates) qp_errors.push_back(v0.qp_error);
  const double step = kOffsetStep * median_of(qp_errors);
  const Eigen::Map<const Eigen::Array<double, 1, kPurities.size()>> purity(kPurities.data());
  const auto as_decay = [&](const V0& v0) -> Table { return likelihood_ratios(v0, step).matrix() * purity.matrix(); };

  // These hold the logarithm of the likelihood, and then the probability of each purity for a given offset.
  std::array<Table, kSpecies.size()> tables;
  tables.fill(Table::Zero(kOffsets, kPurities.size()));
  const auto table_of = [&](const V0& v0) -> Table& { return tables[v0.species - kSpecies.data()]; };
  for (const V0& v0 : candidates) table_of(v0) += (as_decay(v0).rowwise() + (1 - purity)).log();
  Eigen::ArrayXd of_offset = Eigen::ArrayXd::Zero(kOffsets);
  for (Table& table : tables) {
    const Eigen::ArrayXd most = table.rowwise().maxCoeff();
    table = (table.colwise() - most).exp();
    const Eigen::ArrayXd sum = table.rowwise().sum();
    table.colwise() /= sum;
    of_offset += most + sum.log();
  }
  of_offset = (of_offset - of_offset.maxCoeff()).exp();
  of_offset /= of_offset.sum();

  std::vector<double> probabilities;
  for (const V0& v0 : candidates) {
    const Table decay = as_decay(v0);
    probabilities.push_back(((table_of(v0) * decay / (decay.rowwise() + (1 - purity))).colwise() * of_offset).sum());
  }
  return probabilities;
}

}  // namespace fles::calib
