// Latency, bandwidth and message rate, within hosts and between them.
#pragma once

#include <vector>

#include "tools/oshcheck/hosts.h"
#include "tools/oshcheck/round.h"

namespace quietus::oshcheck {

// Every PE calls it, and PE 0 prints. It takes about that many seconds.
void report_speed(const std::vector<Host>& hosts, const Round& buffers, double seconds);

double seconds_now();

}  // namespace quietus::oshcheck
