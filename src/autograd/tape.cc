#include "ops/tape.h"
