#include "launcher/doctor/skew.h"

#include <sys/param.h>

#include "launcher/doctor/finding.h"

/* Seconds. The second is the life of a MUNGE credential, and Kerberos's tolerance. */
#define NOTICEABLE 1.0
#define FATAL 300.0
#define PRECISE 0.1

enum {
    MAX_SAMPLES = 3
};

void skew_add(struct skew *skew, double asked, double reading, double answered)
{
    skew->least = skew->samples ? MAX(skew->least, reading - answered) : reading - answered;
    skew->most = skew->samples ? MIN(skew->most, reading - asked) : reading - asked;
    skew->samples++;
}

bool skew_is_settled(const struct skew *skew)
{
    return skew->samples >= MAX_SAMPLES || skew->most - skew->least < PRECISE ||
           (skew->least > -NOTICEABLE && skew->most < NOTICEABLE);
}

/* The amount is rounded, so that hosts that share a wrong source of time are grouped. */
void skew_judge(const struct skew *skew, json_t *dossier)
{
    double certain = MAX(skew->least, -skew->most);
    double middle = (certain + MAX(skew->most, -skew->least)) / 2;
    int unit = middle < 100 ? 1 : middle < 6000 ? 60 : 3600;

    finding_mark_checked(dossier, "clocks");
    if (certain < NOTICEABLE)
        return;
    finding_fix(finding_add(dossier, certain < FATAL ? FINDING_WARNING : FINDING_PROBLEM, "clocks",
                            "the clock is about %.0f %s %s this machine's%s", middle / unit,
                            unit == 1    ? "s"
                            : unit == 60 ? "min"
                                         : "h",
                            skew->least > 0 ? "ahead of" : "behind",
                            certain < FATAL ? "" : ", more than MUNGE and Kerberos allow"),
                "as root, run 'timedatectl set-ntp true' or 'chronyc makestep' where it is wrong");
}
