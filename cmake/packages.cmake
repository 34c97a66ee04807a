# `cpack -G 'DEB;RPM;TGZ'` in the build folder packs the installed tree. The first two work out their libraries
# from the files.
set(CPACK_GENERATOR TGZ)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/[.]git(/|$)" "${PROJECT_SOURCE_DIR}/(build|results/runs)/")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_FILE_NAME "ringside-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_PACKAGE_VENDOR "The Ringside project")
set(CPACK_PACKAGE_CONTACT "${CPACK_PACKAGE_VENDOR}")
set(CPACK_PACKAGE_DESCRIPTION [[
Ringside runs collectives and mixture-of-experts exchanges on MPI, NCCL and its
own kernels, checks every result, gates regressions, and finds slow hosts and
links. The package also has its CUPTI timer library and its headers.]])
set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
if(MPIEXEC_EXECUTABLE MATCHES "^(/usr)?/bin/")  # the launcher is packaged apart from the library
  if(MPI_CXX_LIB_NAMES MATCHES mpich)
    set(CPACK_DEBIAN_PACKAGE_DEPENDS mpich)
  else()
    set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
  endif()
endif()

set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_LICENSE Apache-2.0)
set(CPACK_RPM_PACKAGE_GROUP Applications/Engineering)
set(CPACK_RPM_PACKAGE_DESCRIPTION "${CPACK_PACKAGE_DESCRIPTION}")
set(CPACK_RPM_PACKAGE_RELOCATABLE ON)
foreach(folder libexec share/bash-completion share/bash-completion/completions share/cmake share/fish
               share/fish/vendor_completions.d share/zsh share/zsh/site-functions)
  list(APPEND CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /usr/${folder})  # other packages own these
endforeach()
# Fedora's check would refuse a run path into the toolkit.
set(CPACK_RPM_SPEC_MORE_DEFINE [[
%define _build_id_links none
%define __brp_check_rpaths %{nil}]])

# A toolkit often comes from a runfile, a module or conda, so NVIDIA's package of CUPTI cannot be required.
if(RINGSIDE_WITH_CUDA)
  set(cupti_package "cuda-cupti-${CUDAToolkit_VERSION_MAJOR}-${CUDAToolkit_VERSION_MINOR}")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ${cupti_package})
  set(CPACK_RPM_PACKAGE_SUGGESTS ${cupti_package})
endif()

include(CPack)
