#pragma once

// What the rules on one machine and those on many both need to say of a network port.

#include "model/report.hpp"

namespace gpuvet::judge {

/// "symbol_error by 400, port_rcv_errors by 35".
std::string state_rises(const NicState& change);

/// How grave the rises of a port's counters are, over the time that they were watched.
Severity severity_of_rises(const NicState& change, Seconds watched);

/// Whether a counter rose that tells of the port's own cable, and not of the whole way to a peer.
bool shows_own_link(const NicState& change);

/// Adds what the status of a work completion means, as a further cause.
void add_meaning_of_status(Finding& finding, const Failure& failure);

/// `port 7 of "leaf-3" (LID 12)`.
std::string name_fabric_port(const std::string& node, int number, int lid);

/// Whether the fabric's tools and the machine speak of the same port.
bool is_same_port(const FabricPort& listed, const Machine& machine, const Nic& own);

/// Adds to a finding on the machine's ports where their cables end, as far as `fabric` shows that.
void name_switch_ports(Finding& finding, const Machine& machine,
                       std::span<const FabricPort> fabric);

}  // namespace gpuvet::judge
