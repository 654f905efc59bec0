//! The state that all requests share.

use std::sync::Arc;

use malote_server::api::Api;
use url::Url;

use super::assets::Assets;
use super::settings::Settings;

pub struct Portal {
    pub api: Arc<Api>,
    /// Where browsers find this server. A proxy may have put it under a path.
    pub public_url: String,
    pub settings: Settings,
    /// The path of `/portal`, as browsers see it.
    pub root: String,
    pub assets: Assets,
}

impl Portal {
    pub fn new(api: Arc<Api>, public_url: String, settings: Settings) -> Self {
        let prefix = Url::parse(&public_url)
            .map(|url| url.path().to_owned())
            .unwrap_or_default();
        let root = format!("{}/portal", prefix.trim_end_matches('/'));
        let assets = Assets::new(&root, &settings.brand);
        Self {
            api,
            public_url,
            settings,
            root,
            assets,
        }
    }
}
