# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Whether the agent can load an identity, and the server accepts it. Nothing is written, and no catalog is compiled.

module NodeCert
  class Agent
    # The server's answer ends a run. `setting` is the agent's setting that it objects to, if any.
    class Rejection < Refusal
      attr_reader :status, :setting

      def initialize(message, status, setting = nil)
        super(message)
        @status = status
        @setting = setting
      end
    end

    FILES = %w[hostprivkey hostcert localcacert hostcrl].freeze
    # How a server says that its classifier has failed, or does not know the node, where its status is not 500.
    CLASSIFIER_WORDS = /Failed to find \S+ via exec|Failed when searching for node|Could not find node/
    # What the first step of every compile says to the dialect's catalog_path.
    COMPILER_WORDS = 'Facts but no fact format'.freeze
    DENIED = [401, 403].freeze
    # A gateway may send catalogs to other servers than the rest.
    NO_COMPILER = [404, 405, 502, 503, 504].freeze

    def initialize(settings, order)
      @settings = settings
      @timeout = order['timeout']
      @dialects = order['dialects']
    end

    # `files` has the path to try for each of FILES.
    # The state is works, fails or, where the agent would first have to fetch a file, not_tried.
    def try(files, connect)
      unusable = {}
      loaded = {}
      files.each do |name, path|
        begin
          loaded[name] = load_file(name, path)
        rescue FileProblem, OpenSSL::OpenSSLError, ArgumentError, Puppet::Error => e
          unusable[name] = e.message
        end
      end
      outcome(loaded, unusable, connect).merge('unusable' => unusable, 'security_level' => security_level)
    end

    private

    def major
      Puppet.version.to_i
    end

    def outcome(loaded, unusable, connect)
      return { 'state' => 'fails', 'message' => unusable.values.first } unless unusable.empty?
      unless connect && loaded.values_at('hostprivkey', 'hostcert', 'localcacert').all?
        return { 'state' => 'not_tried' }
      end

      @settings.log.clear
      complaint = Timeout.timeout(3 * @timeout) { @settings.http_client? ? ask_with_library(loaded) : ask_with_openssl(loaded) }
      { 'state' => 'works', 'classifier' => complaint }
    rescue Rejection => e
      { 'state' => 'fails', 'message' => e.message, 'status' => e.status, 'setting' => e.setting }
    rescue StandardError, Timeout::Error => e
      unusable['hostprivkey'] = "#{e.message}: only RSA and EC will do" if e.message.start_with?('Unsupported key ')
      # When no route works, the cause is only in the log.
      { 'state' => 'fails', 'message' => NodeCert.as_text(@settings.log + [e.message]).uniq.join(' ')[0, 1000] }
    end

    def load_file(name, path)
      return nil if name == 'hostcrl' && @settings.revocation == 'false'

      text = Files.read_if_there(path, name == 'hostcrl' ? Files::CRL_LIMIT : Files::MIB)
      return nil unless text

      case name
      when 'hostprivkey' then load_key(text)
      when 'hostcert' then OpenSSL::X509::Certificate.new(text)
      when 'localcacert' then load_bundle(text)
      else load_crls(text)
      end
    end

    def load_key(text)
      password = Files.password(@settings['passfile'])
      @settings.http_client? ? provider.load_private_key_from_pem(text, :password => password) : Pem.key(text, password)
    end

    def load_bundle(text)
      require_utf8(text) if major >= 5
      @settings.http_client? ? provider.load_cacerts_from_pem(text) : Pem.certificates(text)
    end

    # Agents before 6 read only the first.
    def load_crls(text)
      return [OpenSSL::X509::CRL.new(text)] if major < 6

      require_utf8(text)
      @settings.http_client? ? provider.load_crls_from_pem(text) : Pem.crls(text)
    end

    # The agent splits these files as UTF-8 text, so it trips over a comment that OpenSSL would skip.
    def require_utf8(text)
      index = text.lines.find_index { |line| !line.force_encoding('UTF-8').valid_encoding? }
      raise ArgumentError, "invalid byte sequence in UTF-8, on line #{index + 1}" if index
    end

    def provider
      Puppet::X509::CertProvider.new
    end

    def security_level
      context = @settings.tls_context
      context.respond_to?(:security_level) ? context.security_level : nil
    end

    # An agent without a CRL downloads one first, and the rules judge the CA's.
    def ask_with_library(loaded)
      Puppet[:http_connect_timeout] = Puppet[:http_read_timeout] = @timeout
      context = Puppet::SSL::SSLProvider.new.create_context(
        :cacerts => loaded['localcacert'], :private_key => loaded['hostprivkey'], :client_cert => loaded['hostcert'],
        :crls => loaded['hostcrl'] || [], :revocation => loaded['hostcrl'] ? Puppet[:certificate_revocation] : false
      )
      # The client has the context from the start, since 6.15 changed the way to give it one for a single request.
      client = Puppet::HTTP::Client.new(:ssl_context => context)
      url = client.create_session.route_to(:puppet, :ssl_context => context).url
      ask_server(@dialects['current'], session_to({ 'host' => url.hostname, 'port' => url.port }, loaded)) do |path, headers|
        response = client.get(url + path, :headers => @settings.extra_headers.merge(headers))
        [response.code, response.body]
      end
    end

    # Agents before 6.13 have no client that leaves the disk alone, so their OpenSSL is asked under their rules.
    def ask_with_openssl(loaded)
      raise Refusal, 'The certificate does not match the private key' unless loaded['hostcert'].check_private_key(loaded['hostprivkey'])

      dialect = major == 3 ? @dialects['older']['404'].first : @dialects['current']
      routes = @settings.server_routes
      begin
        session = session_to(routes.shift, loaded, store_of(loaded))
        ask_server(dialect, session) { |path, headers| session.request('GET', path, headers, '', Files::CRL_LIMIT).to_a }
      rescue ConnectionProblem
        routes.empty? ? raise : retry
      end
    end

    def session_to(route, loaded, store = nil)
      Session.new(route, @timeout, :proxy => @settings.proxy(route), :store => store,
                                   :certificate => loaded['hostcert'], :key => loaded['hostprivkey'])
    end

    def store_of(loaded)
      store = OpenSSL::X509::Store.new
      loaded['localcacert'].each { |certificate| store.add_cert(certificate) }
      return store unless loaded['hostcrl']

      loaded['hostcrl'].each { |crl| store.add_crl(crl) }
      whole_chain = @settings.revocation == 'chain' ? OpenSSL::X509::V_FLAG_CRL_CHECK_ALL : 0
      store.flags = OpenSSL::X509::V_FLAG_CRL_CHECK | whole_chain
      store
    end

    # The first requests of a run. Returns the classifier's complaint, if it has one and the run would go on.
    def ask_server(dialect, session, &get)
      environment = @settings['environment'].to_s
      status, body = ask(dialect, 'proof_path', environment, &get)
      if status == 404 && environment != 'production' && ask(dialect, 'plugins_path', environment, &get).first == 404
        # An agent whose environment the server lacks is given the server's own.
        raise Rejection.new(quote(status, body), status, 'environment') if @settings['strict_environment_mode']

        environment = 'production'
        status, body = ask(dialect, 'proof_path', environment, &get)
      end
      complaint = quote(status, body) if from_classifier?(status, body) && serves_plugins?(dialect, environment, &get)
      if status == 200 || complaint
        require_record(dialect, body) unless complaint
        require_catalogs(dialect, session, environment, status)
      elsif !(DENIED.include?(status) && serves_plugins?(dialect, environment, &get) && reaches_compiler?(dialect, session, environment))
        raise Rejection.new(quote(status, body), status, refuses_name?(environment, status, body) ? 'environment' : nil)
      end
      complaint
    end

    # The library's own way to POST changed with nearly every release of Puppet 6, so `session` is ours.
    def require_catalogs(dialect, session, environment, status_of_record)
      return if @settings['use_cached_catalog']

      reply = ask_for_catalog(dialect, session, environment, dialect['catalog_form'])
      # The agent waits for a busy server.
      return if !(DENIED + NO_COMPILER).include?(reply.status) || reply.retry_after

      # The server must treat our session as it does the library's, which may send a longer chain or bind an address.
      record = ask(dialect, 'proof_path', environment) do |path, headers|
        session.request('GET', path, @settings.extra_headers.merge(headers), '', Files::CRL_LIMIT)
      end
      raise Rejection.new("Asked for a catalog: #{quote(reply.status, reply.body)}", reply.status) if record.status == status_of_record
    rescue ConnectionProblem
      nil
    end

    # A run goes on without its record. Without the form, an answer can come from the compiler itself.
    def reaches_compiler?(dialect, session, environment)
      NodeCert.as_text(ask_for_catalog(dialect, session, environment, '').body).include?(COMPILER_WORDS)
    rescue ConnectionProblem
      false
    end

    def ask_for_catalog(dialect, session, environment, form)
      ask(dialect, 'catalog_path', environment) do |path, headers|
        headers = @settings.extra_headers.merge(headers).merge('Content-Type' => 'application/x-www-form-urlencoded')
        session.request('POST', path, headers, form)
      end
    end

    # Some servers take a name of digits for a number, and crash.
    def refuses_name?(environment, status, body)
      return environment !~ /\A\w+\z/ if status == 400

      status == 500 && environment =~ /\A\d+\z/ && body.to_s.include?('Integer')
    end

    def ask(dialect, kind, environment)
      yield NodeCert.request_path(dialect[kind], @settings.node_name, environment), { 'Accept' => dialect['proof_type'] }
    end

    # A name that needs escaping can fail on its way to the classifier, and then gets no catalog either.
    def from_classifier?(status, body)
      return false unless @settings.node_name =~ /\A[\w.-]+\z/

      status == 500 || ([400, 404].include?(status) && NodeCert.as_text(body.to_s) =~ CLASSIFIER_WORDS)
    end

    # Without its record, the agent goes on to its plugins, which only a client with a certificate gets.
    def serves_plugins?(dialect, environment, &get)
      status, body = ask(dialect, 'plugins_path', environment, &get)
      status == 200 && NodeCert.as_text(body.to_s).lstrip.start_with?('[')
    end

    def require_record(dialect, body)
      return if NodeCert.node_record?(dialect, body)

      raise Rejection.new("The server answered with something other than the node's record, such as a web page", 200)
    end

    def quote(status, body)
      text = NodeCert.as_text(body.to_s)
      said = text[/\A\s*\{\s*"message"\s*:\s*"((?:[^"\\]|\\.)*)"/, 1] || text
      "Error #{status} on SERVER: #{said[0, 300]}"
    end
  end

  # A portal or a maintenance page answers 200 to everything.
  def self.node_record?(dialect, body)
    !Regexp.new(dialect['proof_pattern']).match(body.to_s.dup.force_encoding('BINARY')).nil?
  end

  def self.request_path(template, name, environment)
    template.sub('{name}') { escape(name) }.sub('{environment}') { escape(environment) }
  end
end
