//! Effort levels, and the presets of tuning parameters that they select.

use tightcut_proof::string_enum;

string_enum! {
    /// The effort level. Each is a fixed amount of work rather than a time, so that runs are reproducible.
    Effort {
        /// A few multilevel runs and a short dual ascent
        Fast,
        /// A small population and a medium dual ascent
        #[default]
        Default,
        /// A large population and a long dual ascent
        Strong,
    }
}

/// Declares a struct `Preset` of tuning parameters, and `Preset::for_effort`, which returns the preset of an
/// [`Effort`].
///
/// The `default` block declares the fields with their values at the default effort. The `fast` and `strong` blocks
/// override some of those values.
#[macro_export]
macro_rules! preset {
    (
        $(#[$meta:meta])* default { $($(#[$doc:meta])* $field:ident: $kind:ty = $value:expr,)+ }
        fast { $($fast:ident: $fast_value:expr,)* }
        strong { $($strong:ident: $strong_value:expr,)* }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug)]
        pub struct Preset { $($(#[$doc])* pub $field: $kind,)+ }

        impl Preset {
            const DEFAULT: Self = Self { $($field: $value,)+ };

            pub fn for_effort(effort: $crate::preset::Effort) -> &'static Self {
                match effort {
                    $crate::preset::Effort::Fast => &Self { $($fast: $fast_value,)* ..Self::DEFAULT },
                    $crate::preset::Effort::Default => &Self::DEFAULT,
                    $crate::preset::Effort::Strong => &Self { $($strong: $strong_value,)* ..Self::DEFAULT },
                }
            }
        }
    };
}
