//! A macro for enums whose variants are parsed from strings and formatted as strings.

/// Declares an enum with kebab-case string conversions, so that its variants have the same names in Rust, on the
/// command line and in Python. The doc comment of a variant is also its command-line help.
#[macro_export]
macro_rules! string_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[derive(strum::Display, strum::EnumString, strum::VariantArray, strum::EnumMessage, strum::IntoStaticStr)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[strum(serialize_all = "kebab-case")]
        #[serde(rename_all = "kebab-case")]
        pub enum $name { $($(#[$variant_meta])* $variant,)+ }
    };
}
