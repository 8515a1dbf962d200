libcommon_la_SOURCES += \
    common/launch/clients.h \
    common/launch/connect.cpp \
    common/launch/deadline.h \
    common/launch/pmi_client.cpp \
    common/launch/pmi_line.cpp \
    common/launch/pmi_line.h \
    common/launch/pmi_socket.cpp \
    common/launch/pmi_socket.h \
    common/launch/pmix_client.cpp
