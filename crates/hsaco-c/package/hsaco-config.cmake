# Gives the targets hsaco::hsaco, which is shared, and hsaco::static.
if(TARGET hsaco::hsaco)
  return()
endif()

# Through links, since /lib may lead to /usr/lib.
get_filename_component(_hsaco_lib "${CMAKE_CURRENT_LIST_DIR}/../.." REALPATH)
get_filename_component(_hsaco_include "${_hsaco_lib}/@UP@/include" ABSOLUTE)

add_library(hsaco::hsaco SHARED IMPORTED)
set_target_properties(hsaco::hsaco PROPERTIES
  IMPORTED_LOCATION "${_hsaco_lib}/libhsaco.so.@VERSION@"
  IMPORTED_SONAME libhsaco.so.0
  INTERFACE_INCLUDE_DIRECTORIES "${_hsaco_include}")

add_library(hsaco::static STATIC IMPORTED)
set_target_properties(hsaco::static PROPERTIES
  IMPORTED_LOCATION "${_hsaco_lib}/libhsaco.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_hsaco_include}"
  INTERFACE_LINK_LIBRARIES "pthread;dl;m")

unset(_hsaco_lib)
unset(_hsaco_include)
