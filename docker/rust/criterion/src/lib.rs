//! With `--exact NAME`, runs that benchmark for PERFMINE_ITERATIONS between the clock's marks, and exits.
//! With `--list`, prints the benchmarks' names. Settings for statistics and reports are accepted and ignored.

mod bencher;
mod clock;

pub use bencher::{BatchSize, Bencher};
pub use std::hint::black_box;
use std::{fmt::Display, marker::PhantomData, time::Duration};

pub mod measurement {
    pub trait Measurement {}
    pub struct WallTime;
    impl Measurement for WallTime {}
}
use measurement::WallTime;

macro_rules! ignored {
    (by value: $($name:ident($($type:ty)?)),*) => { $(pub fn $name(self $(, _: $type)?) -> Self { self })* };
    (in place: $($name:ident($type:ty)),*) => { $(pub fn $name(&mut self, _: $type) -> &mut Self { self })* };
}

pub struct Criterion<M = WallTime>(PhantomData<M>);

impl Default for Criterion {
    fn default() -> Self {
        Criterion(PhantomData)
    }
}

impl<M> Criterion<M> {
    ignored!(by value: configure_from_args(), with_plots(), without_plots(), with_output_color(bool));
    ignored!(by value: sample_size(usize), nresamples(usize), warm_up_time(Duration), measurement_time(Duration));
    ignored!(by value: noise_threshold(f64), confidence_level(f64), significance_level(f64));

    pub fn final_summary(&self) {}

    pub fn benchmark_group<S: Into<String>>(&mut self, name: S) -> BenchmarkGroup<'_, M> {
        BenchmarkGroup(name.into(), PhantomData)
    }

    pub fn bench_function<F: FnMut(&mut Bencher<'_, M>)>(&mut self, name: &str, mut routine: F) -> &mut Self {
        offer(name, &mut routine);
        self
    }

    pub fn bench_with_input<F, I>(&mut self, id: BenchmarkId, input: &I, mut routine: F) -> &mut Self
    where
        F: FnMut(&mut Bencher<'_, M>, &I),
    {
        offer(&id.0, &mut |bencher| routine(bencher, black_box(input)));
        self
    }

    pub fn bench_function_over_inputs<I, F>(&mut self, name: &str, mut routine: F, inputs: I) -> &mut Self
    where
        I: IntoIterator,
        I::Item: std::fmt::Debug,
        F: FnMut(&mut Bencher<'_, M>, &I::Item),
    {
        for input in inputs {
            offer(&format!("{name}/{input:?}"), &mut |bencher| routine(bencher, black_box(&input)));
        }
        self
    }
}

pub struct BenchmarkGroup<'a, M>(String, PhantomData<&'a M>);

impl<M> BenchmarkGroup<'_, M> {
    ignored!(in place: sample_size(usize), nresamples(usize), warm_up_time(Duration), measurement_time(Duration));
    ignored!(in place: noise_threshold(f64), confidence_level(f64), significance_level(f64));
    ignored!(in place: throughput(Throughput), sampling_mode(SamplingMode), plot_config(PlotConfiguration));

    pub fn finish(self) {}

    pub fn bench_function<N: IntoBenchmarkId, F>(&mut self, id: N, mut routine: F) -> &mut Self
    where
        F: FnMut(&mut Bencher<'_, M>),
    {
        offer(&format!("{}/{}", self.0, id.into_benchmark_id().0), &mut routine);
        self
    }

    pub fn bench_with_input<N: IntoBenchmarkId, F, I: ?Sized>(&mut self, id: N, input: &I, mut routine: F) -> &mut Self
    where
        F: FnMut(&mut Bencher<'_, M>, &I),
    {
        self.bench_function(id, |bencher| routine(bencher, black_box(input)))
    }
}

fn offer<M>(name: &str, routine: &mut dyn FnMut(&mut Bencher<'_, M>)) {
    let name = name.replace(['\n', '\r'], " ");
    match std::env::args().skip_while(|word| word != "--exact").nth(1) {
        None => println!("{name}: benchmark"),
        Some(wanted) if wanted == name => routine(&mut Bencher::default()),
        Some(_) => {}
    }
}

#[derive(Clone)]
pub struct BenchmarkId(String);

impl BenchmarkId {
    pub fn new<S: Into<String>, P: Display>(function: S, parameter: P) -> Self {
        BenchmarkId(format!("{}/{parameter}", function.into()))
    }

    pub fn from_parameter<P: Display>(parameter: P) -> Self {
        BenchmarkId(parameter.to_string())
    }
}

pub trait IntoBenchmarkId {
    fn into_benchmark_id(self) -> BenchmarkId;
}

impl IntoBenchmarkId for BenchmarkId {
    fn into_benchmark_id(self) -> BenchmarkId {
        self
    }
}

impl<S: Into<String>> IntoBenchmarkId for S {
    fn into_benchmark_id(self) -> BenchmarkId {
        BenchmarkId(self.into())
    }
}

#[derive(Clone, Debug)]
pub enum Throughput {
    Bits(u64),
    Bytes(u64),
    BytesDecimal(u64),
    Elements(u64),
}

#[derive(Clone, Copy)]
pub enum SamplingMode {
    Auto,
    Linear,
    Flat,
}

#[derive(Clone, Copy)]
pub enum AxisScale {
    Linear,
    Logarithmic,
}

#[derive(Clone, Default)]
pub struct PlotConfiguration(());

impl PlotConfiguration {
    ignored!(by value: summary_scale(AxisScale));
}

#[macro_export]
macro_rules! criterion_group {
    (name = $name:ident; config = $config:expr; targets = $($target:path),+ $(,)*) => {
        pub fn $name() {
            let mut criterion: $crate::Criterion<_> = $config;
            $($target(&mut criterion);)+
        }
    };
    ($name:ident, $($target:path),+ $(,)*) => {
        $crate::criterion_group!(name = $name; config = $crate::Criterion::default(); targets = $($target),+);
    };
}

#[macro_export]
macro_rules! criterion_main {
    ($($group:path),+ $(,)*) => {
        fn main() {
            $($group();)+
        }
    };
}
