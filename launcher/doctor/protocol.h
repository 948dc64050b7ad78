/* What `muster doctor` and its examiner on each host say to each other.
 *
 * All that is known of a host is kept in its DOSSIER, with text in the form of base/wire.h:
 *   "name", "user", "findings": see finding.h, "checked": {CHECK: true}
 *   "program": a digest, "mpi": the library's file, "active_adapters": a count
 *   "stack": what tells network stacks apart, "interfaces": see rdma/interfaces.h, "port", "key"
 *   "probes": [{"peer": its index, "address", "near": on a shared subnet, "why" if it has failed}]
 */
#pragma once

/* `muster doctor` with this as its first word, or with --listen, is an examiner. */
#define DOCTOR_EXAMINE_OPTION "--examine"

/* Each is a question, and has one answer of the same type. Closing the link ends the examiner. */
enum doctor_message {
    DOCTOR_CLOCK = 1, /* -> {"time"} */
    DOCTOR_EXAMINE,   /* {"request", "part", "opens_port", "seconds" for the checks, "lifetime"}
                       * -> DOSSIER */
    DOCTOR_PROBE, /* {"peers": [{"peer", "addresses", "port", "key"}], "seconds"} -> {"probes"} */
};
