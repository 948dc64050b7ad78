libmuster_a_SOURCES += \
	launcher/dialect/slurm/id.c launcher/dialect/slurm/id.h \
	launcher/dialect/slurm/variables.c launcher/dialect/slurm/variables.h \
	launcher/dialect/slurm/placeholder.c
