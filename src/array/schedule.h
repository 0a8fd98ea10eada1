#include "schedule/evaluate.h"
