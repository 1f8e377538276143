//! The parameters that the schedule sets for one step.

/// The step sizes, momentum and smoothing of one step.
#[derive(Clone, Copy, Default)]
pub(crate) struct StepParameters {
    /// The common step size of all dual variables, which each divides by its estimated curvature.
    pub step_size: f32,
    /// The fraction of the velocity that carries over from the previous step.
    pub momentum: f32,
    /// The multiple of the change in velocity that is added to the direction. In Nesterov's method it equals
    /// `momentum`.
    pub extrapolation: f32,
    /// Minimum ratio of the new α to the old. If α falls fast, the eigenvalues of localized eigenvectors drop below the
    /// tracked ones before the eigensolver can find them.
    pub min_alpha_ratio: f32,
    /// The smoothing parameter μ, in the rescaled unit of eigenvalues.
    pub smoothing: f32,
    /// The step size of the anchor weights. With 0 they are not updated.
    pub anchor_step_size: f32,
    /// A constant that is added to each curvature. If Z does not contain s, the variables outside the support of the
    /// eigenvectors would otherwise follow noise.
    pub damping: f32,
}

impl StepParameters {
    /// Accumulates `gradient` in `velocity`, and returns the ascent direction.
    #[inline(always)]
    pub fn apply_momentum(&self, gradient: f32, velocity: &mut f32) -> f32 {
        let previous_velocity = *velocity;
        *velocity = self.momentum * previous_velocity + gradient;
        *velocity + self.extrapolation * (*velocity - previous_velocity)
    }
}
