/* The configuration of mlkem-native and mldsa-native, whose SHAKE is PQClean's here. */
#ifndef BENCH_NATIVE_H
#define BENCH_NATIVE_H

#define MLK_CONFIG_PARAMETER_SET 768
#define MLK_CONFIG_NAMESPACE_PREFIX mlkem
#define MLK_CONFIG_SERIAL_FIPS202_ONLY
#define MLK_CONFIG_FIPS202_CUSTOM_HEADER "fips202.h"
#define mlk_shake128ctx shake128ctx
#define mlk_shake128_init(state) ((void)(state))
#define mlk_shake128_absorb_once shake128_absorb
#define mlk_shake128_squeezeblocks shake128_squeezeblocks
#define mlk_shake128_release shake128_ctx_release
#define mlk_shake256 shake256
#define mlk_sha3_256 sha3_256
#define mlk_sha3_512 sha3_512

#define MLD_CONFIG_PARAMETER_SET 44
#define MLD_CONFIG_NAMESPACE_PREFIX mldsa
#define MLD_CONFIG_SERIAL_FIPS202_ONLY
#define MLD_CONFIG_CT_TESTING_ENABLED
#define MLD_CONFIG_FIPS202_CUSTOM_HEADER "fips202.h"
#define MLD_CONFIG_FIPS202X4_CUSTOM_HEADER "fips202.h"
#define mld_shake128ctx shake128incctx
#define mld_shake128_init shake128_inc_init
#define mld_shake128_absorb shake128_inc_absorb
#define mld_shake128_finalize shake128_inc_finalize
#define mld_shake128_squeeze shake128_inc_squeeze
#define mld_shake128_release shake128_inc_ctx_release
#define mld_shake256ctx shake256incctx
#define mld_shake256_init shake256_inc_init
#define mld_shake256_absorb shake256_inc_absorb
#define mld_shake256_finalize shake256_inc_finalize
#define mld_shake256_squeeze shake256_inc_squeeze
#define mld_shake256_release shake256_inc_ctx_release
#define mld_shake256 shake256

#endif
