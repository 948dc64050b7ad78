libmuster_a_SOURCES += \
	launcher/dialect/slurm/queries/placeholder.c
