libmuster_a_SOURCES += \
	launcher/dialect/mpirun/stock.c launcher/dialect/mpirun/stock.h \
	launcher/dialect/mpirun/placeholder.c
