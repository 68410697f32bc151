/// How a buffer is shown. Heat maps and images have a width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum View {
    Table,
    Hex,
    Text,
    Plot,
    Histogram,
    Heatmap,
    Image,
}

impl View {
    pub const ALL: [View; 7] = [
        View::Table,
        View::Hex,
        View::Text,
        View::Plot,
        View::Histogram,
        View::Heatmap,
        View::Image,
    ];

    pub fn name(self) -> &'static str {
        [
            "table",
            "hex",
            "text",
            "plot",
            "histogram",
            "heatmap",
            "image",
        ][self as usize]
    }
}
