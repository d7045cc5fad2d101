//! Loops over other implementations of ML-DSA-44, for the benchmarks to time beside ours.

use std::hint::black_box;

#[cfg(feature = "noise")]
mod noise;

/// Each signature is of another message, so that the number of attempts averages out.
fn message(index: i32) -> [u8; 59] {
    std::array::from_fn(|k| index.to_le_bytes()[k % 4])
}

/// Exports the three loops of one peer, given how it makes keys, signs and verifies.
macro_rules! peer {
    ($keygen:ident, $sign:ident, $verify:ident: $make:expr, $signed:expr, $accepts:expr) => {
        #[no_mangle]
        pub extern "C" fn $keygen(count: i32) {
            for index in 0..count {
                black_box($make(index));
            }
        }

        #[no_mangle]
        pub extern "C" fn $sign(count: i32) {
            let keys = $make(0);
            for index in 0..count {
                black_box($signed(&keys, &message(index)));
            }
        }

        #[no_mangle]
        pub extern "C" fn $verify(count: i32) {
            let keys = $make(0);
            let signature = $signed(&keys, &message(0));
            for _ in 0..count {
                assert!($accepts(&keys, &message(0), black_box(&signature)));
            }
        }
    };
}

mod pqclean {
    use super::*;
    use pqcrypto_mldsa::mldsa44::*;
    type Keys = (PublicKey, SecretKey);

    peer!(pqclean_keygen, pqclean_sign, pqclean_verify:
        |_| keypair(),
        |keys: &Keys, m: &[u8]| detached_sign(m, &keys.1),
        |keys: &Keys, m: &[u8], signature| verify_detached_signature(signature, m, &keys.0).is_ok());
}

#[cfg(feature = "others")]
mod aws_lc {
    use super::*;
    use aws_lc_rs::signature::*;

    peer!(aws_lc_keygen, aws_lc_sign, aws_lc_verify:
        |_| PqdsaKeyPair::generate(&ML_DSA_44_SIGNING).unwrap(),
        |keys: &PqdsaKeyPair, m: &[u8]| {
            let mut signature = [0; 2420];
            keys.sign(m, &mut signature).unwrap();
            signature
        },
        |keys: &PqdsaKeyPair, m: &[u8], signature: &[u8]| {
            UnparsedPublicKey::new(&ML_DSA_44, keys.public_key()).verify(m, signature).is_ok()
        });
}

#[cfg(feature = "others")]
mod libcrux {
    use super::*;
    use libcrux_ml_dsa::ml_dsa_44::*;

    peer!(libcrux_keygen, libcrux_sign, libcrux_verify:
        |index: i32| generate_key_pair([index as u8; 32]),
        |keys: &MLDSA44KeyPair, m: &[u8]| sign(&keys.signing_key, m, &[], [1; 32]).unwrap(),
        |keys: &MLDSA44KeyPair, m: &[u8], signature| verify(&keys.verification_key, m, &[], signature).is_ok());
}
