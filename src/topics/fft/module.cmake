# VkFFT, for large transforms on GPUs. vkfft_calls.h stands in for the OpenCL calls of release 1.2.26.
if(QUERN_OPTIONAL)
  find_path(QUERN_VKFFT_INCLUDE vkFFT.h)
endif()
if(QUERN_OPTIONAL AND QUERN_VKFFT_INCLUDE)
  file(STRINGS ${QUERN_VKFFT_INCLUDE}/vkFFT.h vkfft_version REGEX "return 10226;")
endif()
if(vkfft_version)
  target_include_directories(quern_objects SYSTEM PRIVATE ${QUERN_VKFFT_INCLUDE})
  # The header only writes kernels, and takes 22 s to optimise.
  set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/vkfft.c PROPERTIES
                              COMPILE_DEFINITIONS QI_HAS_VKFFT COMPILE_OPTIONS "-O0;-U_FORTIFY_SOURCE")
elseif(QUERN_OPTIONAL)
  message(STATUS "Without VkFFT 1.2.26 (libvkfft-dev), Quern's own kernel does every FFT")
endif()
