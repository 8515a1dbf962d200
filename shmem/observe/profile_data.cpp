#include "shmem/observe/profile_data.h"

#include <type_traits>

#include "common/base/packing.h"

namespace quietus::profile {
namespace {

template <class T, class Plain>
concept Is = std::is_same_v<std::remove_const_t<T>, Plain>;

// Each lists the fields of a structure once, for both directions.
void each_field(Is<CodeAddress> auto& code, auto& visit) { visit(code.file, code.address); }
void each_field(Is<SiteProfile> auto& site, auto& visit) {
    visit(site.routine, site.calls, site.region, site.totals, site.lone_quiets);
}
void each_field(Is<RegionProfile> auto& region, auto& visit) { visit(region.name, region.totals); }
void each_field(Is<TrackProfile> auto& track, auto& visit) { visit(track.thread, track.depth, track.spans); }
void each_field(Is<PeProfile> auto& pe, auto& visit) {
    visit(pe.pe, pe.host, pe.connection.path, pe.connection.device, pe.connection.atomics, pe.elapsed_ns,
          pe.wall_clock_offset, pe.sites, pe.regions, pe.targets, pe.tracks);
}

struct Encoder {
    std::string bytes;

    void operator()(const auto&... fields) { (put(fields), ...); }
    void put(const std::string& text) { pack_string(bytes, text); }
    template <class T>
    void put(const std::vector<T>& items) {
        put(items.size());
        for (const T& item : items) put(item);
    }
    template <class T>
    void put(const T& value) {
        if constexpr (std::is_trivially_copyable_v<T>) {
            bytes += bytes_of(value);
        } else {
            each_field(value, *this);
        }
    }
};

struct Decoder {
    Unpacker in;

    void operator()(auto&... fields) { (take(fields), ...); }
    void take(std::string& text) { text = in.string(); }
    template <class T>
    void take(std::vector<T>& items) {
        for (auto left = in.value<size_t>(); left > 0 && in.ok(); left--) take(items.emplace_back());
    }
    template <class T>
    void take(T& value) {
        if constexpr (std::is_trivially_copyable_v<T>) {
            value = in.value<T>();
        } else {
            each_field(value, *this);
        }
    }
};

}  // namespace

std::string encode(const PeProfile& profile) {
    Encoder encoder;
    encoder.put(profile);
    return std::move(encoder.bytes);
}

std::optional<PeProfile> decode(std::string_view bytes) {
    Decoder decoder{Unpacker(bytes)};
    PeProfile profile;
    decoder.take(profile);
    if (!decoder.in.ok() || !decoder.in.rest().empty()) return std::nullopt;
    return profile;
}

}  // namespace quietus::profile
