#include "launcher/dialect/mpirun/stock.h"

void stock_export(const char *folder, struct strv *env)
{
}
