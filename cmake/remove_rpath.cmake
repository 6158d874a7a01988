# usage: cmake -DPROGRAM=FILE -P remove_rpath.cmake
file(RPATH_REMOVE FILE ${PROGRAM})
