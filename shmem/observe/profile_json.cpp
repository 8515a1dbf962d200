#include "shmem/observe/profile_json.h"

#include "config.h"
#include "shmem/observe/advice.h"
#include "shmem/observe/json.h"

namespace quietus::profile {
namespace {

// Keys may be added within a version, and none may go or change its meaning.
constexpr int profile_version = 1;

JsonObject& with_totals(JsonObject& object, const Totals& totals) {
    object.number("calls", totals.calls).number("bytes", totals.bytes);
    return object.number("ns", totals.ns).number("waited_ns", totals.waited_ns);
}

std::string numbers_json(std::initializer_list<uint64_t> numbers) {
    return json_list(numbers, ",", [](uint64_t number) { return std::to_string(number); });
}

// What both a PE and the whole job have.
class Summary {
public:
    void add(const PeProfile& pe) {
        for (const SiteProfile& site : pe.sites) routines_[site.routine] += site.totals;
        for (const RegionProfile& region : pe.regions) {
            if (region.totals.passes != 0) regions_[region.name] += region.totals;
        }
    }

    Totals totals() const {
        Totals sum;
        for (const auto& routine : routines_) sum += routine.second;
        return sum;
    }

    void write_to(JsonObject& owner) const {
        owner.json("routines", json_list(routines_, ",\n  ", [](const auto& routine) {
                       return with_totals(JsonObject().text("name", routine.first), routine.second).done();
                   }));
        owner.json("regions", json_list(regions_, ",\n  ", [](const auto& region) {
                       JsonObject object;
                       object.text("name", region.first).number("passes", region.second.passes);
                       object.number("elapsed_ns", region.second.elapsed_ns);
                       return with_totals(object, region.second.inside).done();
                   }));
    }

private:
    std::map<std::string_view, Totals> routines_;
    std::map<std::string_view, RegionTotals> regions_;
};

std::string targets_json(const PeProfile& pe) {
    std::map<uint64_t, Traffic> targets;
    for (const Target& target : pe.targets) {
        targets[target.pe].calls += target.traffic.calls;
        targets[target.pe].bytes += target.traffic.bytes;
    }
    return json_list(targets, ",", [](const auto& target) {
        return numbers_json({target.first, target.second.calls, target.second.bytes});
    });
}

std::string pe_json(const PeProfile& pe) {
    Summary summary;
    summary.add(pe);
    JsonObject object;
    object.number("pe", pe.pe).text("host", pe.host).text("path", pe.connection.path);
    object.text("device", pe.connection.device).text("atomics", pe.connection.atomics);
    with_totals(object.number("elapsed_ns", pe.elapsed_ns), summary.totals());
    summary.write_to(object);
    return object.json("targets", targets_json(pe)).done();
}

std::string shares_json(const std::map<int, Totals>& by_pe) {
    return json_list(by_pe, ",", [](const auto& entry) {
        const auto& [pe, own] = entry;
        return numbers_json({static_cast<uint64_t>(pe), own.calls, own.bytes, own.ns, own.waited_ns});
    });
}

std::string site_json(const JobSite& site, const std::vector<PeProfile>& pes) {
    JsonObject object;
    object.text("routine", site.routine).text("place", site.place.brief).text("file", site.place.file);
    object.number("line", site.place.line).text("function", site.place.function).text("region", site.region);
    with_totals(object, site.totals).text("advice", advice_for(site, pes));
    const auto way_json = [](const auto& way) {
        JsonObject callers;
        callers.json("places", json_list(way.first, ",", json_string));
        return callers.json("pes", shares_json(way.second)).done();
    };
    object.json("callers", json_list(site.by_callers, ",", way_json));
    return object.json("pes", shares_json(site.by_pe)).done();
}

}  // namespace

std::string profile_json(const JobProfile& job, const std::vector<std::string>& command, Ending ending) {
    JsonObject object;
    object.text("format", "quietus-profile").number("version", profile_version).text("library", PACKAGE_VERSION);
    object.json("command", json_list(command, ", ", json_string));
    object.text("ending", ending == Ending::timeout ? "timeout" : "finalize");
    Summary summary;
    for (const PeProfile& pe : job.pes) summary.add(pe);
    summary.write_to(object);
    object.json("sites", json_list(job.sites, ",\n ", [&](const JobSite& site) { return site_json(site, job.pes); }));
    return object.json("pes", json_list(job.pes, ",\n ", pe_json)).done() + '\n';
}

}  // namespace quietus::profile
