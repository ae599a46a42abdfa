use statrs::distribution::{ContinuousCDF, StudentsT};

/// Observations of one quantity, in Welford's running form.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    pub count: usize,
    pub mean: f64,
    /// The sum of squared distances from the mean.
    spread: f64,
}

impl Sample {
    pub fn of(only: f64) -> Sample {
        Sample { count: 1, mean: only, spread: 0.0 }
    }

    pub fn add(&mut self, value: f64) {
        self.count += 1;
        let distance = value - self.mean;
        self.mean += distance / self.count as f64;
        self.spread += distance * (value - self.mean);
    }

    /// This sample with zeros added until it has `count` observations.
    pub fn padded(self, count: usize) -> Sample {
        let part = self.count as f64 / count.max(1) as f64;
        let spread = self.spread + self.mean * self.mean * part * (count - self.count) as f64;
        Sample { count, mean: self.mean * part, spread }
    }

    fn variance_of_mean(&self) -> f64 {
        self.spread / (self.count * (self.count - 1)) as f64
    }
}

/// Half the width of Welch's interval for the difference of two means, which misses the true
/// difference with probability `risk`. Each sample needs at least two observations.
pub fn margin(samples: [Sample; 2], risk: f64) -> f64 {
    let [a, b] = samples.map(|sample| sample.variance_of_mean());
    let [a_freedom, b_freedom] = samples.map(|sample| (sample.count - 1) as f64);
    let part = a / (a + b);
    let freedom = 1.0 / (part.powi(2) / a_freedom + (1.0 - part).powi(2) / b_freedom);
    // With no variance on either side there is no distribution, and no noise.
    StudentsT::new(0.0, 1.0, freedom)
        .map_or(0.0, |t| t.inverse_cdf(1.0 - risk / 2.0) * (a + b).sqrt())
}
