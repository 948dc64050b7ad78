/* Which kinds of hardware a node has that an MPI library's transports could use. */
#pragma once

enum fabric {
    FABRIC_ADAPTER = 1 << 0,    /* any RDMA or proprietary adapter */
    FABRIC_TRUE_SCALE = 1 << 1, /* what PSM drives */
    FABRIC_OMNI_PATH = 1 << 2,  /* what PSM2 drives */
    FABRIC_GPU = 1 << 3,
    FABRIC_KERNEL_COPY = 1 << 4, /* XPMEM or KNEM, which register memory too */
};

/* A set of those flags. It only looks at sysfs and procfs, and opens no device. */
unsigned fabric_survey(void);
