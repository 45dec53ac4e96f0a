#include "data/generated.h"

int main(void)
{
    return run_recipe_tests() + run_seed_tests() + run_edge_tests() + run_tie_tests() +
               run_exact_tests() + run_role_tests() + run_product_tests() !=
           0;
}
