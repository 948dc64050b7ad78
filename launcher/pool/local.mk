libmuster_a_SOURCES += \
	launcher/pool/protocol.h
