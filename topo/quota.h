/* The CPU time that control groups allow this process. */
#pragma once

/* The tightest cgroup v1 or v2 quota on this process, in cores, rounded up; 0 when there is none.
 * Honours MUSTER_SYSROOT. */
int quota_cores(void);
