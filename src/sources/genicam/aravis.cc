#include "sources/genicam/aravis.h"

#include "foveal/error.h"
#include "io/unicode.h"

namespace foveal::aravis {

const Api& api() {
  static const Api loaded = [] {
    const SharedLibrary library(library_spec());
    return Api{FOVEAL_FOR_EACH_ARAVIS_CALL(FOVEAL_LOAD_CALL)};
  }();
  return loaded;
}

void throw_if(Failure* failure) {
  if (failure != nullptr) {
    const std::unique_ptr<Failure, void (*)(Failure*)> owner(failure, api().g_error_free);
    throw Error(failure->domain == api().arv_gc_error_quark() ? ErrorCode::bad_recipe
                                                              : ErrorCode::device_missing,
                mend_utf8(failure->message));
  }
}

}  // namespace foveal::aravis
