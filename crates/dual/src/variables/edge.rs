//! The dual variables of one edge, other than β.

/// Minimum number of edges in one parallel task that sets flows.
pub(super) const MIN_TASK_EDGES: usize = 1024;

/// An undirected edge and its two arcs. Each array has one entry for each *side*: side 0 is the arc that starts at the
/// lower endpoint, and side 1 is the reverse arc. On each arc, α + Σ β + slack ≤ 1.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    /// The vertex at which each arc starts.
    pub endpoints: [u32; 2],
    /// The index of each arc in the adjacency matrix.
    pub arcs: [u32; 2],
    /// The edge weight w, in rescaled units.
    pub weight: f32,
    /// α of each arc.
    pub alpha: [f32; 2],
    /// The slack variable of each arc.
    pub slack: [f32; 2],
    /// The velocity of each α, which accumulates its gradient divided by w.
    pub alpha_velocity: [f32; 2],
}

impl Edge {
    /// An edge with α = 1, as in the Laplacian.
    pub fn new(endpoints: [u32; 2], arcs: [u32; 2], weight: f32) -> Self {
        Self { endpoints, arcs, weight, alpha: [1.0; 2], slack: [0.0; 2], alpha_velocity: [0.0; 2] }
    }

    /// Multiplies the edge's `flows` and slacks by `retained_fraction`, and adds the difference to α.
    pub fn blend_with_laplacian(&mut self, flows: &mut [f32], retained_fraction: f32) {
        for flow in flows {
            *flow *= retained_fraction;
        }
        self.alpha = self.alpha.map(|alpha| 1.0 - retained_fraction * (1.0 - alpha));
        self.slack = self.slack.map(|slack| retained_fraction * slack);
    }

    /// Sets the largest feasible α for these `flows` with α₀ − α₁ = `alpha_difference`. If the congestion of an arc is
    /// above 1, the flows and the difference are scaled down first. Returns the higher congestion of the two arcs
    /// before that scaling.
    pub fn fit_flows(&mut self, flows: &mut [f32], alpha_difference: f32) -> f32 {
        let compute_congestion =
            |sign: f32| flows.iter().chain([&alpha_difference]).map(|flow| (sign * flow).max(0.0)).sum::<f32>();
        let congestions = [compute_congestion(1.0), compute_congestion(-1.0)];
        let max_congestion = congestions[0].max(congestions[1]);
        let alpha_excesses = [alpha_difference.max(0.0), (-alpha_difference).max(0.0)];
        let factor = max_congestion.max(1.0).recip();
        for flow in flows {
            *flow *= factor;
        }
        self.alpha = alpha_excesses.map(|excess| (1.0 - factor * (max_congestion - excess)).max(0.0));
        self.slack = congestions.map(|congestion| factor * (max_congestion - congestion));
        max_congestion
    }
}
